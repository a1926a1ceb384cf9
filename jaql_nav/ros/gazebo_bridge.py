"""A minimal replacement for ros_gz_bridge, on Gazebo's Python transport. It can also step Gazebo in lockstep."""

import math
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from gz.msgs11.boolean_pb2 import Boolean
from gz.msgs11.world_control_pb2 import WorldControl
from gz.transport14 import Node as TransportNode
from rclpy.publisher import Publisher

from jaql_nav.common.config_loader import load_config_file, validate_mapping
from jaql_nav.common.files import find_package_resource
from jaql_nav.common.message_fields import stamp_to_seconds
from jaql_nav.errors import InputError, JaqlError
from jaql_nav.gazebo.world import WORLD_SERVICE_PREFIX, count_physics_steps
from jaql_nav.ros.common import topics
from jaql_nav.ros.common.node import JaqlNode, spin_node
from jaql_nav.ros.simulation.gazebo_messages import CONVERSIONS, BridgeDirection, Conversion
from jaql_nav.ros.simulation.lockstep import CLOCK, STAMP_TOLERANCE, LockstepScheduler

_CONFIG_KEYS = ("ros_topic_name", "gz_topic_name", "direction", "ros_type_name", "gz_type_name")
_CONTROL_SERVICE = f"{WORLD_SERVICE_PREFIX}/control"
_SENSOR_TOPICS = (topics.ODOM.name, topics.SCAN.name)  # a step is complete when both have its stamp
_STEP_RETRY_INTERVAL = 2.0  # seconds
_STALL_TIMEOUT = 10.0  # seconds without sensor data, once Gazebo has sent any
_STEP_CHECK_PERIOD = 0.25  # seconds


class _BridgedTopic(NamedTuple):
    ros_name: str
    gz_name: str
    direction: BridgeDirection
    conversion: Conversion


class GazeboBridgeNode(JaqlNode):
    def __init__(self) -> None:
        super().__init__("gazebo_bridge", default_robot="burger")
        is_lockstep = self.declare_static_parameter("lockstep", False)
        config_file = self.declare_static_parameter("config_file", str(find_package_resource("config/bridge.yaml")))
        self._transport = TransportNode()
        self._callback_queue: deque[Callable[[], None]] = deque()  # from Gazebo's thread to the executor's
        self._queue_guard_condition = self.create_guard_condition(self._process_callback_queue)
        self._sensor_stamps: dict[str, float] = {}  # by topic name
        self._step_request_time, self._step_completion_time = 0.0, math.inf  # steady clock
        self._is_step_pending, self._is_open = True, True
        for topic in _load_bridge_config(Path(config_file)):
            if not (is_lockstep and topic.ros_name == CLOCK.name):  # the scheduler publishes it, once per period
                self._connect_topic(topic)
        self._scheduler = LockstepScheduler(self, self._request_step) if is_lockstep else None
        if is_lockstep:
            self.create_steady_timer(_STEP_CHECK_PERIOD, self._check_pending_step)

    def _connect_topic(self, topic: _BridgedTopic) -> None:
        ros_type, gz_type, convert = topic.conversion
        ros_topic = topics.Topic(topic.ros_name, ros_type, topics.RELIABLE)
        if topic.direction == BridgeDirection.ROS_TO_GZ:
            gz_publisher = self._transport.advertise(topic.gz_name, gz_type)
            self.create_topic_subscription(ros_topic, lambda message: gz_publisher.publish(convert(message)))
            return
        publisher = self.create_topic_publisher(ros_topic)

        def on_gazebo_message(message: Any) -> None:
            """Runs on Gazebo's thread."""
            if self._is_open:
                self._callback_queue.append(lambda: self._forward_message(topic.ros_name, publisher, convert(message)))
                self._queue_guard_condition.trigger()

        self._transport.subscribe(gz_type, topic.gz_name, on_gazebo_message)

    def _process_callback_queue(self) -> None:
        for _ in range(len(self._callback_queue)):
            self._callback_queue.popleft()()

    def _forward_message(self, topic_name: str, publisher: Publisher, message: Any) -> None:
        publisher.publish(message)
        if self._scheduler is None or topic_name not in _SENSOR_TOPICS:
            return
        self._sensor_stamps[topic_name] = stamp_to_seconds(message.header.stamp)
        stamps = self._sensor_stamps.values()
        if len(stamps) == len(_SENSOR_TOPICS) and max(stamps) - min(stamps) < STAMP_TOLERANCE:
            self._is_step_pending, self._step_completion_time = False, time.monotonic()
            self._scheduler.on_sensors_published(self._sensor_stamps[topic_name])

    def _request_step(self) -> None:
        """Sensor data confirms the step. Waiting for the response would hold the GIL, which their callbacks need."""
        request = WorldControl(pause=True, multi_step=count_physics_steps(self.profile))
        self._transport.request(_CONTROL_SERVICE, request, WorldControl, Boolean, 0)
        self._is_step_pending, self._step_request_time = True, time.monotonic()

    def _check_pending_step(self) -> None:
        if not self._is_step_pending:
            return
        now = time.monotonic()
        if now - self._step_completion_time > _STALL_TIMEOUT:
            raise JaqlError(
                f"Gazebo has stalled: a step is pending, but it has sent no odometry or scan for {_STALL_TIMEOUT:g} s"
            )
        if now - self._step_request_time > _STEP_RETRY_INTERVAL and _CONTROL_SERVICE in self._transport.service_list():
            self._request_step()

    def close(self) -> None:
        self._is_open = False


def _load_bridge_config(path: Path) -> list[_BridgedTopic]:
    try:
        content = load_config_file(path)
        if not isinstance(content, list):
            raise ValueError("it must be a list of topics")
        return [_parse_bridged_topic(entry) for entry in content]
    except ValueError as error:
        raise InputError(f"bridge file {path}: {error}") from None


def _parse_bridged_topic(entry: Any) -> _BridgedTopic:
    values = validate_mapping("each topic", entry, allowed=_CONFIG_KEYS, required=_CONFIG_KEYS)
    ros_name, gz_name, direction, ros_type, gz_type = (str(values[key]) for key in _CONFIG_KEYS)
    conversion = CONVERSIONS.get((direction, ros_type, gz_type))
    if conversion is None:
        raise ValueError(
            f"bridging {ros_type} and {gz_type} in direction {direction} is unsupported; use ros_gz_bridge"
        )
    return _BridgedTopic(ros_name, gz_name, BridgeDirection(direction), conversion)


def main() -> None:
    spin_node(GazeboBridgeNode)


if __name__ == "__main__":
    main()
