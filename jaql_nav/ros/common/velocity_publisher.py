"""Publish `cmd_vel` with the message type that the base subscribes with."""

import time

from geometry_msgs.msg import Twist, TwistStamped
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.publisher import Publisher

from jaql_nav.common.geometry import ZERO_VELOCITY, Velocity
from jaql_nav.errors import InputError
from jaql_nav.ros.common import topics
from jaql_nav.ros.common.failsafe_protocol import FAILSAFE_NODE
from jaql_nav.ros.common.messages import make_twist

COMMAND_TYPES = {"Twist": Twist, "TwistStamped": TwistStamped}
AUTO_TYPE = "auto"  # the value of `cmd_vel_type` that selects the subscriber's type

_ZERO_COMMAND_DURATION = 1.0  # seconds of zeros after motion is disabled
_SHUTDOWN_ZERO_COUNT = 3  # a best-effort subscriber may drop one
_SHUTDOWN_ZERO_PERIOD, _ACK_TIMEOUT = 0.02, 1.0  # seconds


def find_subscribed_types(node: Node, topic: str) -> set[str]:
    """The command types that a resolved topic is subscribed with. A mismatch would cause no error, and no motion."""
    subscriptions = node.get_subscriptions_info_by_topic(topic)
    return {info.topic_type.removeprefix("geometry_msgs/msg/") for info in subscriptions} & set(COMMAND_TYPES)


def find_publisher_nodes(node: Node, topic: str) -> list[str]:
    """The node name of each publisher of a resolved topic, except the failsafe process, which publishes only zeros."""
    return [info.node_name for info in node.get_publishers_info_by_topic(topic) if info.node_name != FAILSAFE_NODE]


class VelocityPublisher:
    """While motion is disabled it publishes zeros for a second and then nothing, so that other nodes can drive or dock.

    Attributes:
        topic: the resolved name of `cmd_vel`.
        type_name: the advertised key of `COMMAND_TYPES`, or None before there is one.
        subscriber_count: the matched subscribers, at the latest `update_connection`.
        frame: the `frame_id` of stamped commands.
    """

    def __init__(self, node: Node, configured_type: str) -> None:
        if configured_type not in (choices := (AUTO_TYPE, *COMMAND_TYPES)):
            raise InputError(f"cmd_vel_type must be one of {', '.join(choices)}; not '{configured_type}'")
        self._node, self._configured_type = node, configured_type
        self._publisher: Publisher | None = None
        self.subscriber_count, self._publish_deadline = 0, 0.0
        self._type_conflict: str | None = None
        self.topic = node.resolve_topic_name(topics.CMD_VEL)
        self.type_name: str | None = None
        self.frame = ""

    def update_connection(self) -> str | None:
        """Match the subscribers' type. Returns why commands would not reach the base, or None if they would."""
        subscribed_types = find_subscribed_types(self._node, self.topic)
        if self._configured_type != AUTO_TYPE:
            self._advertise_type(self._configured_type)
        elif len(subscribed_types) == 1:
            self._advertise_type(*subscribed_types)
        subscriber_count = self._publisher.get_subscription_count() if self._publisher else 0
        if subscriber_count > self.subscriber_count:  # it may still hold the last command of a killed guard node
            self._publish_deadline = time.monotonic() + _ZERO_COMMAND_DURATION
        self.subscriber_count, self._type_conflict = subscriber_count, None
        if len(subscribed_types) > 1 and self._configured_type == AUTO_TYPE:
            self._type_conflict = (
                f"{self.topic} is subscribed as both Twist and TwistStamped: set cmd_vel_type to the base's"
            )
        if subscriber_count:
            return None
        type_suffix = f" as {self.type_name}" if subscribed_types else ""
        return self._type_conflict or f"nothing subscribes to {self.topic}{type_suffix}"

    def get_warning(self) -> str | None:
        if not self._type_conflict and len(find_publisher_nodes(self._node, self.topic)) > bool(self._publisher):
            return f"another node publishes on {self.topic}, and bypasses the collision monitor"
        return self._type_conflict

    def send_command(self, command: Velocity, is_enabled: bool) -> None:
        if is_enabled:
            self._publish_deadline = time.monotonic() + _ZERO_COMMAND_DURATION
        if time.monotonic() < self._publish_deadline:
            self._publish_command(command)

    def close(self) -> None:
        """Publish final zeros, and wait for their delivery."""
        for _ in range(_SHUTDOWN_ZERO_COUNT):
            self._publish_command(ZERO_VELOCITY)
            time.sleep(_SHUTDOWN_ZERO_PERIOD)
        if self._publisher:
            self._publisher.wait_for_all_acked(Duration(seconds=_ACK_TIMEOUT))

    def _advertise_type(self, type_name: str) -> None:
        if type_name != self.type_name:
            if self._publisher:
                self._node.destroy_publisher(self._publisher)
            self._publisher = self._node.create_publisher(COMMAND_TYPES[type_name], topics.CMD_VEL, 1)
            self.type_name, self.subscriber_count = type_name, 0

    def _publish_command(self, command: Velocity) -> None:
        if self._publisher is None:
            return
        message = make_twist(command)
        if self._publisher.msg_type is TwistStamped:
            message = TwistStamped(twist=message)
            message.header.stamp, message.header.frame_id = self._node.get_clock().now().to_msg(), self.frame
        self._publisher.publish(message)
