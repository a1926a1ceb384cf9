"""Sample a live robot's topics for `jaql check`. It publishes no command, and does not subscribe to `cmd_vel`."""

import time
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import rclpy
from rclpy.exceptions import NameValidationException
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.signals import SignalHandlerOptions
from rclpy.validate_topic_name import validate_topic_name

from jaql_nav.common.message_fields import stamp_to_seconds
from jaql_nav.errors import InputError
from jaql_nav.perception.transforms import TransformTree
from jaql_nav.ros.common import tf, topics
from jaql_nav.ros.common.velocity_publisher import COMMAND_TYPES, find_publisher_nodes, find_subscribed_types

_DISCOVERY_DURATION = 2.0  # seconds for DDS to discover the other nodes
_SPIN_TIMEOUT = 0.1  # seconds


@dataclass
class TopicSamples:
    """The messages received on one topic. `name` differs from `requested_name` if that had no publisher."""

    requested_name: str
    name: str
    type_name: str
    publisher_reliabilities: list[str] = field(default_factory=list)
    messages: list[Any] = field(default_factory=list)
    arrival_times: list[float] = field(default_factory=list)  # seconds, on the steady clock
    stamps: list[float] = field(default_factory=list)  # seconds
    clock_offsets: list[float] = field(default_factory=list)  # seconds: each stamp minus the node's time at arrival


@dataclass
class GraphSnapshot:
    scan: TopicSamples
    odom: TopicSamples
    joy: TopicSamples
    cmd_vel_topic: str
    cmd_vel_types: set[str]  # of its subscribers
    cmd_vel_publishers: list[str]  # node names
    subscribed_command_topics: list[str]  # every Twist or TwistStamped topic that has a subscriber
    transforms: TransformTree
    has_tf: bool
    end_time: float  # seconds, on the node's clock
    use_sim_time: bool


def sample_graph(namespace: str, remappings: dict[str, str], duration: float, use_sim_time: bool) -> GraphSnapshot:
    """Receive messages for `duration` seconds. `remappings` maps a topic's default name to this robot's."""
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    try:
        overrides = [Parameter("use_sim_time", value=use_sim_time)]
        node = Node("jaql_check", namespace=namespace, parameter_overrides=overrides)
        cmd_vel = _resolve_topic_name(node, remappings.get(topics.CMD_VEL, topics.CMD_VEL))
        transforms = tf.subscribe_to_transforms(node)
        _spin_for(node, _DISCOVERY_DURATION)
        scan, odom, joy = (
            _start_sampling(node, topic, remappings.get(topic.name, topic.name))
            for topic in (topics.SCAN, topics.ODOM, topics.JOY)
        )
        _spin_for(node, duration)
        for samples in (scan, odom, joy):
            samples.publisher_reliabilities = [
                publisher.qos_profile.reliability.name.lower().replace("_", " ")
                for publisher in node.get_publishers_info_by_topic(samples.name)
            ]
        command_topics = _find_topics_by_type(node, *COMMAND_TYPES)
        return GraphSnapshot(
            scan=scan,
            odom=odom,
            joy=joy,
            cmd_vel_topic=cmd_vel,
            cmd_vel_types=find_subscribed_types(node, cmd_vel),
            cmd_vel_publishers=find_publisher_nodes(node, cmd_vel),
            subscribed_command_topics=[name for name in command_topics if node.count_subscribers(name)],
            transforms=transforms,
            has_tf=tf.TFMessage is not None,
            end_time=_get_time(node),
            use_sim_time=use_sim_time,
        )
    except NameValidationException as error:
        raise InputError(" ".join(str(error).split()).rstrip(" ^")) from None
    finally:
        rclpy.shutdown()


def _resolve_topic_name(node: Node, name: str) -> str:
    validate_topic_name(name)
    return node.resolve_topic_name(name)


def _start_sampling(node: Node, topic: topics.Topic, name: str) -> TopicSamples:
    """Subscribe to `name` or, if it has no publisher, to another published topic of the same type."""
    requested_name, type_name = _resolve_topic_name(node, name), topic.type.__name__
    candidates = [
        candidate
        for candidate in _find_topics_by_type(node, type_name)
        if node.count_publishers(candidate) and "jaql/" not in candidate
    ]
    # A vendor's filtered scan excludes the robot's own body, and its filtered odometry fuses the wheels with a gyro.
    selected_name = min(
        candidates,
        key=lambda candidate: (candidate != requested_name, "filtered" not in candidate, candidate),
        default=requested_name,
    )
    samples = TopicSamples(requested_name, selected_name, type_name)
    node.create_subscription(topic.type, selected_name, partial(_record_message, node, samples), topics.RECENT)
    return samples


def _record_message(node: Node, samples: TopicSamples, message: Any) -> None:
    stamp = stamp_to_seconds(message.header.stamp)
    samples.messages.append(message)
    samples.arrival_times.append(time.monotonic())
    samples.stamps.append(stamp)
    samples.clock_offsets.append(stamp - _get_time(node))


def _get_time(node: Node) -> float:
    return node.get_clock().now().nanoseconds * 1e-9


def _find_topics_by_type(node: Node, *type_names: str) -> list[str]:
    """The topics that have one of `type_names`, which omit the package."""
    return [
        name
        for name, qualified_types in node.get_topic_names_and_types()
        if any(qualified_type.rpartition("/")[2] in type_names for qualified_type in qualified_types)
    ]


def _spin_for(node: Node, duration: float) -> None:
    executor, deadline = SingleThreadedExecutor(), time.monotonic() + duration
    executor.add_node(node)
    while time.monotonic() < deadline:
        executor.spin_once(timeout_sec=_SPIN_TIMEOUT)
    executor.shutdown()
