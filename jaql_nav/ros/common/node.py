"""The base class of every node, with parameters and diagnostics, and a main loop that handles signals."""

import os
import signal
import sys
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from typing import Any, NamedTuple, TypeVar

import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.publisher import Publisher
from rclpy.signals import SignalHandlerOptions
from std_srvs.srv import Trigger

from jaql_nav.errors import ERROR_PREFIX, InputError, JaqlError
from jaql_nav.profile import list_built_in_profiles, load_profile
from jaql_nav.ros.common import topics
from jaql_nav.ros.common.diagnostic_names import DiagnosticName
from jaql_nav.ros.common.transport import TRANSPORTS_VARIABLE, UDP_TRANSPORT, disable_shared_memory

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR

_DIAGNOSTICS_PERIOD = 1.0  # seconds
_MAX_TIMEOUT_MARGIN = 60.0  # seconds

ParameterT = TypeVar("ParameterT", bool, int, float, str)


class _Diagnostic(NamedTuple):
    level: bytes
    message: str
    values: Mapping[str, object]


class JaqlNode(Node):
    """Start one with `spin_node`.

    Attributes:
        robot: the name or path of `profile`.
        is_finished: set it to exit the main loop.
    """

    def __init__(self, name: str, default_robot: str = "") -> None:
        with disable_shared_memory() if os.environ.get(TRANSPORTS_VARIABLE) == UDP_TRANSPORT else nullcontext():
            super().__init__(name)
        self.is_finished = False
        robot = self.declare_static_parameter("robot", default_robot)
        if not robot:
            raise InputError(
                f"set the parameter 'robot' to a profile's path, or to: {', '.join(list_built_in_profiles())}"
            )
        self.robot, self.profile = robot, load_profile(robot)
        self.steady_clock = Clock(clock_type=ClockType.STEADY_TIME)
        self._diagnostics_publisher = self.create_topic_publisher(topics.DIAGNOSTICS)
        self._diagnostics: dict[str, _Diagnostic] = {}
        self._logged_messages: dict[str, str] = {}
        self.create_steady_timer(_DIAGNOSTICS_PERIOD, self._publish_diagnostics)

    def declare_static_parameter(self, name: str, default: ParameterT) -> ParameterT:
        """Declare a read-only parameter, and return its value."""
        descriptor = ParameterDescriptor(read_only=True, dynamic_typing=True)
        value = self.declare_parameter(name, default, descriptor).value
        if type(value) is not type(default) and (type(value), type(default)) != (int, float):
            raise InputError(f"the parameter '{name}' must be of type {type(default).__name__}, not {value!r}")
        return type(default)(value)

    def declare_timeout_margin(self) -> float:
        """The seconds that are added to every watchdog's timeout, for a simulation that may stall."""
        margin = self.declare_static_parameter("patience", 0.0)
        if not 0 <= margin <= _MAX_TIMEOUT_MARGIN:
            raise InputError(f"the parameter 'patience' must be 0 to {_MAX_TIMEOUT_MARGIN:g} seconds, not {margin:g}")
        return margin

    def get_time(self) -> float:
        """Seconds on the node's clock, which is simulated under `use_sim_time`."""
        return self.get_clock().now().nanoseconds * 1e-9

    def create_steady_timer(self, period: float, callback: Callable[[], None]) -> None:
        """A timer on the steady clock, which continues while simulated time is paused. `period` is in seconds."""
        self.create_timer(period, callback, clock=self.steady_clock)

    def create_topic_publisher(self, topic: topics.Topic) -> Publisher:
        return self.create_publisher(topic.type, topic.name, topic.qos)

    def create_topic_subscription(self, topic: topics.Topic, callback: Callable[[Any], None]) -> None:
        self.create_subscription(topic.type, topic.name, callback, topic.qos)

    def create_trigger_service(self, action: str, callback: Callable[[], str]) -> None:
        """`callback` returns the response's message, or raises JaqlError to reject the request."""

        def handle_request(_: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
            try:
                response.success, response.message = True, callback()
            except JaqlError as error:
                response.success, response.message = False, str(error)
                self.get_logger().warning(f"{action} refused: {error}")
            return response

        self.create_service(Trigger, topics.get_service_name(action), handle_request)

    def update_diagnostic(
        self, subject: str, level: bytes, message: str, values: Mapping[str, object] | None = None, log: bool = True
    ) -> None:
        """Set one entry of /diagnostics. A change of `level` or `message` is published immediately, and logged."""
        previous = self._diagnostics.get(subject)
        self._diagnostics[subject] = _Diagnostic(level, message, values or {})
        if previous is None or (previous.level, previous.message) != (level, message):
            self._publish_diagnostics()
        if not log or self._logged_messages.get(subject) == message:
            return
        self._logged_messages[subject] = message
        # rclpy binds one severity to each call site, so these cannot share a call.
        if level == OK:
            self.get_logger().info(message)
        elif level == WARN:
            self.get_logger().warning(message)
        else:
            self.get_logger().error(message)

    def close(self) -> None:
        """Called when the main loop exits for any reason, while the node can still publish."""

    def _publish_diagnostics(self) -> None:
        array = DiagnosticArray()
        array.header.stamp = self.get_clock().now().to_msg()
        array.status = [
            DiagnosticStatus(
                level=level,
                name=DiagnosticName(self.get_name(), subject).get_qualified_name(self.get_namespace()),
                message=message,
                hardware_id=self.robot,
                values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
            )
            for subject, (level, message, values) in self._diagnostics.items()
        ]
        if array.status:
            self._diagnostics_publisher.publish(array)


def spin_node(make_node: Callable[[], JaqlNode]) -> None:
    """Spin a node until a signal, an exception or `is_finished`, and then close it.

    rclpy's signal handlers would shut the context down first, and a final zero command could not be sent.
    SIGHUP and SIGTSTP (Ctrl-Z) also end the node, because a base may keep the last command of a suspended process.
    """
    received_signals: list[int] = []
    for signal_number in (signal.SIGINT, signal.SIGTERM, signal.SIGQUIT, signal.SIGHUP, signal.SIGTSTP):
        if (signal_number, signal.getsignal(signal_number)) != (signal.SIGHUP, signal.SIG_IGN):  # as under nohup
            signal.signal(signal_number, lambda received, _: received_signals.append(received))
    os.environ.setdefault(TRANSPORTS_VARIABLE, UDP_TRANSPORT)  # the `transport` module gives the reason
    try:
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:  # such as a missing parameter file
        sys.exit(f"{ERROR_PREFIX}bad ROS arguments: {str(error).splitlines()[0].partition(', at ')[0]}")
    try:
        node = make_node()
        executor = SingleThreadedExecutor()
        executor.add_node(node)
        try:
            while not received_signals and not node.is_finished:
                executor.spin_once()
        finally:
            node.close()
            executor.shutdown()  # if left to the garbage collector, it may print a traceback at exit
            node.destroy_node()
    except JaqlError as error:
        sys.exit(f"{ERROR_PREFIX}{error}")
    finally:
        rclpy.shutdown()
