"""The guard node: the only source of motion on `cmd_vel`. It runs on the robot, and stops it if any other node fails.

Any call to `publish` or to a logger can block. The failsafe process stops the robot then, and if this node is killed.
"""

import time

from diagnostic_msgs.msg import DiagnosticStatus
from nav_msgs.msg import Odometry
from sensor_msgs.msg import Joy, LaserScan
from std_msgs.msg import Bool

from jaql_nav.common.enums import InputSource, Outcome
from jaql_nav.common.geometry import ZERO_VELOCITY
from jaql_nav.common.message_fields import stamp_to_seconds
from jaql_nav.common.messages import CommandFeedback, CommandRequest
from jaql_nav.control.gamepad import load_layout
from jaql_nav.errors import InputError
from jaql_nav.perception.clock_diagnostics import diagnose_clock_offset
from jaql_nav.perception.pose_buffer import PoseBuffer
from jaql_nav.ros.common import topics
from jaql_nav.ros.common.diagnostic_names import GUARD_MOTION, GUARD_NODE
from jaql_nav.ros.common.failsafe_client import FailsafeClient
from jaql_nav.ros.common.messages import decode_key_values, encode_key_values, parse_odometry
from jaql_nav.ros.common.node import ERROR, OK, WARN, JaqlNode, spin_node
from jaql_nav.ros.common.scan_input import ScanInput
from jaql_nav.ros.common.velocity_publisher import AUTO_TYPE, VelocityPublisher
from jaql_nav.safety.collision_monitor import CollisionMonitor, FilteredCommand
from jaql_nav.safety.interlock import Interlock

_WATCHDOG_PERIOD, _CONNECTION_PERIOD, _HEALTH_PERIOD = 0.02, 0.2, 1.0  # seconds between checks
_RESEND_PERIOD = 0.25  # seconds after which a command is filtered and sent again; bases time out after 0.5


class GuardNode(JaqlNode):
    def __init__(self) -> None:
        super().__init__(GUARD_NODE)
        require_deadman = self.declare_static_parameter("require_deadman", True)
        timeout_margin = self.declare_timeout_margin()
        self._interlock = Interlock(self.profile, require_deadman, timeout_margin)
        self._layout = load_layout(self.declare_static_parameter("gamepad", ""), self.robot)
        self._velocity_publisher = VelocityPublisher(self, self.declare_static_parameter("cmd_vel_type", AUTO_TYPE))
        self._poses = PoseBuffer(self.profile)
        self._scan_input = ScanInput(self, self._poses)
        self._collision_monitor = CollisionMonitor(self.profile, self._poses)
        self._feedback, self._feedback_time, self._sequence_number = CommandFeedback(), 0.0, 0
        self._braking = self._collision_monitor.braking
        self._clock_offsets: dict[str, float] = {}
        self._feedback_publisher = self.create_topic_publisher(topics.COMMAND_FEEDBACK)
        self.create_topic_subscription(topics.JOY, self._on_joy)
        self.create_topic_subscription(topics.ODOM, self._on_odometry)
        self.create_topic_subscription(topics.CARRIED, lambda _: self._poses.report_jump())
        self.create_topic_subscription(topics.BUMPER, self._on_bumper)
        self.create_topic_subscription(topics.SCAN, self._on_scan)
        self.create_topic_subscription(topics.COMMAND_REQUEST, self._on_request)
        self._failsafe = FailsafeClient(self, self._velocity_publisher, timeout_margin)
        self._check_connection()
        self._check_failsafe()
        self.create_steady_timer(_WATCHDOG_PERIOD, self._check_watchdogs)
        self.create_steady_timer(_CONNECTION_PERIOD, self._check_connection)
        self.create_steady_timer(_HEALTH_PERIOD, self._update_health_diagnostics)

    def close(self) -> None:
        self._failsafe.send_lease(enable_token=None, deadline=0.0)
        self._velocity_publisher.close()
        feedback = CommandFeedback(reason="the guard node has shut down", stop_outcome=Outcome.NO_GUARD)
        self._feedback_publisher.publish(encode_key_values(feedback))
        self._failsafe.close()

    def _on_joy(self, message: Joy) -> None:
        try:
            _, is_deadman_pressed = self._layout.read_state(message.axes, message.buttons)
        except InputError as error:
            return self._interlock.reject_message(InputSource.GAMEPAD, str(error))
        stamp, state = stamp_to_seconds(message.header.stamp), (bytes(message.axes), bytes(message.buttons))
        self._interlock.on_gamepad(time.monotonic(), stamp, is_deadman_pressed, state)
        self._check_watchdogs()

    def _on_odometry(self, message: Odometry) -> None:
        try:
            t, pose = parse_odometry(message)
        except InputError:
            return self._interlock.reject_message(InputSource.ODOMETRY, "its pose is not a number")
        if self._interlock.record_message(time.monotonic(), InputSource.ODOMETRY, t):
            self._poses.add(t, pose)
            self._scan_input.on_odometry(message)
            self._velocity_publisher.frame = self._scan_input.base_frame
            self._clock_offsets[topics.ODOM.name] = t - self.get_time()
            self._renew_lease()

    def _on_scan(self, message: LaserScan) -> None:
        stamp, result = stamp_to_seconds(message.header.stamp), self._scan_input.process_scan(message)
        self._clock_offsets[topics.SCAN.name] = stamp - self.get_time()
        if result.scan is None:
            self._interlock.reject_scan(result.source_id, str(result.error))
        elif self._interlock.on_scan(time.monotonic(), stamp, result.scan) and result.pose:
            self._collision_monitor.update_scan(result.scan, result.pose)
        self._renew_lease()
        self._recheck_motion()

    def _on_bumper(self, message: Bool) -> None:
        self._collision_monitor.update_bumper(message.data)
        if message.data:
            self._recheck_motion()

    def _recheck_motion(self) -> None:
        """A stop must not wait for the next request. No feedback is published, because that can block."""
        if self._feedback.command != ZERO_VELOCITY:
            self._send_command()

    def _on_request(self, message: DiagnosticStatus) -> None:
        request = decode_key_values(CommandRequest, message)
        self._interlock.on_request(time.monotonic(), request)
        self._sequence_number = request.sequence_number
        self._braking = self._collision_monitor.braking  # once per request, because each change publishes feedback
        self._send_command_and_feedback()

    def _check_connection(self) -> None:
        self._interlock.set_base_error(self._velocity_publisher.update_connection())

    def _check_failsafe(self) -> None:
        error = self._failsafe.check_process(is_enabled=bool(self._interlock.enable_token))
        self._interlock.set_failsafe_status(error, self._failsafe.expired_token)

    def _renew_lease(self) -> None:
        deadline = self._interlock.renew_lease(time.monotonic())
        self._failsafe.send_lease(self._interlock.enable_token, deadline)

    def _check_watchdogs(self) -> None:
        self._check_failsafe()
        self._renew_lease()
        now = time.monotonic()
        if self._interlock.enable_token != self._feedback.enable_token or now - self._feedback_time > _RESEND_PERIOD:
            self._send_command_and_feedback()

    def _send_command(self) -> FilteredCommand:
        self._renew_lease()  # no command is published without a lease, and a revocation precedes any blocking call
        filtered = self._collision_monitor.filter_command(self.get_time(), self._interlock.command)
        is_enabled = bool(self._interlock.enable_token or self._feedback.enable_token)
        self._velocity_publisher.send_command(filtered.command, is_enabled)
        self._renew_lease()  # if the publication blocked, the command may have arrived after the failsafe's zeros
        if any(filtered.command) and not self._interlock.enable_token:
            return self._send_command()
        return filtered

    def _send_command_and_feedback(self) -> None:
        interlock, filtered = self._interlock, self._send_command()
        reason = interlock.reason or interlock.scan_error or (filtered.reason.value if filtered.reason else None)
        feedback = CommandFeedback(
            filtered.command,
            reason,
            self._sequence_number,
            interlock.enable_token,
            interlock.stop_outcome,
            self._braking,
        )
        # Publishing to a learner node that has just stalled can block, so feedback repeats only while disabled.
        if feedback != self._feedback or not feedback.enable_token:
            self._feedback_publisher.publish(encode_key_values(feedback))
        self._feedback, self._feedback_time = feedback, time.monotonic()
        level = ERROR if interlock.fault else WARN if reason else OK
        values = {"type": self._velocity_publisher.type_name}
        self.update_diagnostic(GUARD_MOTION.subject, level, reason or "free to move", values, log=not filtered.reason)

    def _update_health_diagnostics(self) -> None:
        warning = diagnose_clock_offset(self.get_time(), self._clock_offsets, self.get_parameter("use_sim_time").value)
        self.update_diagnostic("clock", WARN if warning else OK, warning or "no clock offset", self._clock_offsets)
        stop_time, profile_stop_time = self._collision_monitor.stop_time, self.profile.stop_time
        if stop_time > profile_stop_time:
            warning = f"the robot is slow: allowing {stop_time:.1f} s to stop, not {profile_stop_time:g} s"
            self.update_diagnostic("stop time", WARN, warning)
        else:
            self.update_diagnostic("stop time", OK, f"allowing {profile_stop_time:g} s to stop")
        if not self._failsafe.is_ready and self._velocity_publisher.subscriber_count:
            return  # until discovery provides its node name, the failsafe would be reported as another publisher
        warning, topic = self._velocity_publisher.get_warning(), self._velocity_publisher.topic
        self.update_diagnostic("base", WARN if warning else OK, warning or f"commands go to {topic}")


def main() -> None:
    spin_node(GuardNode)


if __name__ == "__main__":
    main()
