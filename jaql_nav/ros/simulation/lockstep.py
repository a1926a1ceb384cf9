"""Run a simulation in lockstep with the robot nodes, so that results do not depend on CPU load."""

import math
import time
from collections.abc import Callable

from diagnostic_msgs.msg import DiagnosticStatus
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import PointCloud2

from jaql_nav.common.enums import EpisodeState
from jaql_nav.common.message_fields import stamp_to_seconds
from jaql_nav.common.messages import CommandFeedback, CommandRequest, EpisodeStatus
from jaql_nav.errors import InputError
from jaql_nav.ros.common import topics
from jaql_nav.ros.common.messages import decode_key_values, make_stamp
from jaql_nav.ros.common.node import JaqlNode

CLOCK = topics.Topic("/clock", Clock, topics.RELIABLE)
STAMP_TOLERANCE = 1e-4  # seconds within which two stamps are equal

_LOCKSTEP_TIMEOUT = 2.0  # seconds that a step waits for synchronized nodes; without them, steps run in real time
_MAX_SYNCHRONIZED_LAG = 2.5  # control periods by which a synchronized node's latest output may lag
_MAX_FACTOR_WHILE_LEARNING = 2.0  # the robot is stationary, so a higher real-time factor would only slow the learner


class LockstepScheduler:
    """Orders each control period: sensors, obstacles, `/clock`, the guard node's command, and then `advance`.

    `advance` simulates one control period. Call `on_sensors_published` once its odometry and scan are published.
    """

    def __init__(self, node: JaqlNode, advance: Callable[[], None]) -> None:
        self._advance, self._control_period = advance, node.profile.control_period
        self._real_time_factor = node.declare_static_parameter("real_time_factor", 1.0)
        if not self._real_time_factor > 0:
            raise InputError(f"the parameter 'real_time_factor' must be above 0, not {self._real_time_factor:g}")
        self._t: float | None = None  # the simulated time while paused, or None during a step
        self._obstacles_stamp = -math.inf
        self._request, self._feedback = CommandRequest(t=-math.inf), CommandFeedback()
        self._is_clock_published = self._has_command = self._is_learning = False
        self._step_start_time = time.monotonic()
        self._clock_publisher = node.create_topic_publisher(CLOCK)
        self._step_timer = node.create_timer(self._control_period, self._step_simulation, clock=node.steady_clock)
        self._step_timer.cancel()
        node.create_topic_subscription(topics.OBSTACLES, self._on_obstacles)
        node.create_topic_subscription(topics.COMMAND_REQUEST, self._on_command_request)
        node.create_topic_subscription(topics.COMMAND_FEEDBACK, self._on_command_feedback)
        node.create_topic_subscription(topics.STATUS, self._on_status)

    def on_sensors_published(self, t: float) -> None:
        """`t` is their stamp, in simulated seconds."""
        lag = max(abs(t - self._obstacles_stamp), abs(t - self._request.t))
        if lag < _MAX_SYNCHRONIZED_LAG * self._control_period:
            self._schedule_step(_LOCKSTEP_TIMEOUT)
        else:
            self._schedule_step(self._control_period / min(self._real_time_factor, 1))
        self._t, self._is_clock_published, self._has_command = t, False, False
        self._check_node_outputs()

    def _on_obstacles(self, message: PointCloud2) -> None:
        self._obstacles_stamp = stamp_to_seconds(message.header.stamp)
        self._check_node_outputs()

    def _on_command_request(self, message: DiagnosticStatus) -> None:
        self._request = decode_key_values(CommandRequest, message)
        self._check_node_outputs()

    def _on_command_feedback(self, message: DiagnosticStatus) -> None:
        self._feedback = decode_key_values(CommandFeedback, message)
        self._check_node_outputs()

    def _on_status(self, message: DiagnosticStatus) -> None:
        self._is_learning = decode_key_values(EpisodeStatus, message).state == EpisodeState.LEARNING

    def _check_node_outputs(self) -> None:
        if self._t is None or self._has_command:
            return
        if abs(self._obstacles_stamp - self._t) < STAMP_TOLERANCE:
            self._publish_clock()
        is_request_current = abs(self._request.t - self._t) < STAMP_TOLERANCE
        if is_request_current and self._feedback.sequence_number == self._request.sequence_number:
            self._has_command = True
            max_factor = _MAX_FACTOR_WHILE_LEARNING if self._is_learning else math.inf
            self._schedule_step(self._control_period / min(self._real_time_factor, max_factor))

    def _publish_clock(self) -> None:
        if self._t is not None and not self._is_clock_published:
            self._clock_publisher.publish(Clock(clock=make_stamp(self._t)))
            self._is_clock_published = True

    def _schedule_step(self, delay: float) -> None:
        """`delay` is in real seconds from the start of the previous step."""
        remaining_time = self._step_start_time + delay - time.monotonic()
        self._step_timer.timer_period_ns = max(round(remaining_time * 1e9), 1)
        self._step_timer.reset()

    def _step_simulation(self) -> None:
        self._step_timer.cancel()
        self._publish_clock()
        self._t, self._step_start_time = None, time.monotonic()
        self._advance()
