"""The five robot nodes with a fake robot and gamepad, and the operator's actions on them."""

import math
import signal
import time
from contextlib import suppress

from jaql_nav import Navigator
from jaql_nav.common.enums import EpisodeState, Mode, OperatorAction
from jaql_nav.common.messages import CommandFeedback, CommandRequest
from jaql_nav.evaluation.schedule import build_training_schedule
from jaql_nav.ros.common import topics
from jaql_nav.ros.common.messages import decode_key_values, parse_obstacles
from jaql_nav.sim.play import play
from jaql_nav.storage.episode_store import EpisodeStore
from test.support.fake_drivers import DRIVER_PERIOD, FakeGamepad, FakeRobot
from test.support.ros_harness import ROBOT_NODES, RosHarness

# Faster than the built-in robots, so that real-time tests are short.
PROFILE = """
radius: 0.15
speed: 0.4
max_turn_rate: 2.0
control_period: 0.1
goal_radius: 0.2
stop_time: 0.6
laser: {x: 0.05, y: 0.0, yaw: 0.0, min_range: 0.12}
"""

# Values of the parameter `patience`, in seconds, for tests that wait for a timeout and for tests that do not.
SHORT_TIMEOUT_MARGIN, LONG_TIMEOUT_MARGIN = 4.0, 60.0

# FakeRobot options and ROS parameters for `enable_lockstep`.
SIMULATED_TIME_OPTIONS = {"robot_options": {"real_time_factor": 1}, "use_sim_time": True}
_LOCKSTEP_TIMEOUT = 5.0  # seconds of real time after which a best-effort message is assumed to be lost

DEADMAN_RELEASED = "the dead-man is not held"
NEW_PRESS_REQUIRED = "release the dead-man and press it again"
UNOBSERVED_SECTOR = "no laser on scan observes the direction of travel"


def train_model(robot, model_path):
    """Store two episodes by the scripted teacher, without ROS."""
    with Navigator(robot, model_path) as navigator:
        for spec in build_training_schedule(2, 0):
            if spec.mode == Mode.TEACH:
                play(navigator, spec, "post")


class RobotHarness(RosHarness):
    """`robot_options` are arguments of FakeRobot, and `parameters` are ROS parameters.

    Attributes:
        feedback: every CommandFeedback that the guard node has published.
    """

    def __init__(self, directory, robot, namespace="", robot_options=None, **parameters):
        self.model_path = directory / "robot.jaql"
        super().__init__(directory, namespace, robot=robot, model=self.model_path, **{"patience": 1.5} | parameters)
        self.feedback = []
        self.create_subscription(topics.COMMAND_FEEDBACK, self._on_feedback)
        self.gamepad = FakeGamepad(self, parameters.get("gamepad", ""))
        self.robot = FakeRobot(self, robot, **(robot_options or {}))

    def _on_feedback(self, message):
        self.feedback.append(decode_key_values(CommandFeedback, message))

    def clear_faults(self):
        """Undo every fault, start the nodes that are not running, and wait until motion needs only the dead-man."""
        self.gamepad.reset()
        self.robot.reset()
        for name in ROBOT_NODES:
            if name in self.processes and self.processes[name].poll() is None:
                self.processes[name].send_signal(signal.SIGCONT)
            else:
                self.start_nodes(name)
        self.wait_for_reason(DEADMAN_RELEASED)
        self.wait_until(self._try_call_stop, "the learner node's services")
        self.wait_for_state(EpisodeState.IDLE)

    def _try_call_stop(self):
        """DDS may still list the service of a killed learner node, and a request that is sent to it is lost."""
        with suppress(AssertionError):
            return self.call_service(OperatorAction.STOP, timeout=5)

    def prepare_nodes(self):
        """`clear_faults`, with no diagnostics left from an earlier test. Returns the harness."""
        self.diagnostics.clear()
        self.clear_faults()
        self.wait_until(lambda: self.get_diagnostic_message("joystick_teacher: gamepad"), "the joystick_teacher node")
        return self

    def enable_lockstep(self):
        """Advance simulated time only once each control period's request has its feedback. Returns the harness.

        The robot's motion then does not depend on the machine's load. The nodes must be running, with `use_sim_time`.
        """
        request, step_time = CommandRequest(t=self.robot.t), time.monotonic()
        max_request_age = self.robot.profile.control_period - DRIVER_PERIOD / 2

        def on_request(message):
            nonlocal request
            request = decode_key_values(CommandRequest, message)

        def should_pause():
            nonlocal step_time
            is_request_due = self.robot.t - request.t > max_request_age
            is_feedback_due = self.feedback[-1].sequence_number < request.sequence_number
            if (is_request_due or is_feedback_due) and time.monotonic() - step_time < _LOCKSTEP_TIMEOUT:
                return True
            step_time = time.monotonic()
            return False

        self.create_subscription(topics.COMMAND_REQUEST, on_request)
        self.robot.should_pause = should_pause
        return self

    def wait_for_reason(self, text):
        """Wait for feedback, published after this call, whose reason contains `text`."""
        start_index = len(self.feedback)
        self.wait_until(lambda: any(text in (item.reason or "") for item in self.feedback[start_index:]), f"'{text}'")

    def wait_for_diagnostic(self, name, text):
        self.wait_until(lambda: text in self.get_diagnostic_message(name), f"'{text}' in '{name}'")

    def wait_for_state(self, state):
        self.wait_until(lambda: self.status and self.status.state == state, f"the state '{state}'")

    def enable_motion(self):
        """Release and press the dead-man until the guard node issues an enable token.

        Each change waits for its feedback, so that a release that is still queued cannot revoke the token.
        """

        def has_handled_press():
            latest = self.feedback[-1]
            return latest.enable_token or NEW_PRESS_REQUIRED in (latest.reason or "")

        def try_enable_motion():
            self.gamepad.release_deadman()
            self.wait_for_reason(DEADMAN_RELEASED)
            self.gamepad.press_deadman()
            self.wait_until(has_handled_press, "the press to be handled")
            return self.feedback[-1].enable_token

        self.wait_until(try_enable_motion, "an enable token")

    def start_driving(self, stick=(1.0, 0.0)):
        """Enable motion and hold the stick until the robot moves, centring it first if the learner node requires."""

        def try_start_driving():
            is_recentre_required = "centre the stick" in self.get_diagnostic_message("learner: run")
            self.gamepad.stick = (0.0, 0.0) if is_recentre_required else stick
            return self.robot.is_moving and not is_recentre_required

        self.enable_motion()
        self.wait_until(try_start_driving, "the robot to move")

    def request_episode(self, mode):
        """Returns once `status` describes the requested episode."""
        previous_number = self.status.episode_number
        response = self.call_service(mode)
        assert response.success, response.message
        self.wait_until(lambda: self.status.episode_number != previous_number, "the episode's status")

    def start_episode(self, mode, goal=(30.0, 0.0)):
        """Start an episode to a goal in the base frame, and wait until the robot is moving."""
        self.robot.send_relative_goal(*goal)
        self.enable_motion()
        self.request_episode(mode)
        self.wait_until(
            lambda: self.status.state == EpisodeState.RUNNING and self.robot.simulation.velocity.speed > 0.1,
            "the episode to move the robot",
        )

    def wait_for_outcome(self):
        self.wait_for_state(EpisodeState.IDLE)
        return self.status.outcome

    def wait_until_stopped(self):
        self.wait_until(lambda: not self.robot.is_moving, "a zero command")

    def assert_stationary(self):
        """Assert that the base receives only zeros during the next six feedback messages."""
        start_index = len(self.robot.received_commands)
        self.wait_for_feedback_count(6)
        assert not self.robot.is_moving and not self.robot.has_moved_since(start_index)

    def assert_only_reverse_is_allowed(self, reason):
        """Assert that a forward stick is refused with `reason`, and that a backward stick then moves the robot."""

        def try_reverse():
            if not self.feedback[-1].enable_token:  # a forward request revokes it, and one may still be queued
                self.enable_motion()
            return self.robot.simulation.velocity.speed < -0.1

        self.gamepad.stick = (0.0, 0.0)
        self.wait_until(lambda: "the stick drives" in self.get_diagnostic_message("learner: run"), "a centred stick")
        self.wait_until_stopped()
        start_index = len(self.robot.received_commands)
        self.enable_motion()
        self.gamepad.stick = (1.0, 0.0)
        self.wait_for_reason(reason)
        self.assert_stationary()
        assert not self.robot.has_moved_since(start_index)
        self.gamepad.stick = (-1.0, 0.0)
        self.wait_until(try_reverse, "the robot to reverse")

    def wait_for_feedback_count(self, count):
        """Wait for `count` more feedback messages."""
        target_count = len(self.feedback) + count
        self.wait_until(lambda: len(self.feedback) >= target_count, "the guard node's feedback")
        time.sleep(0.01)  # lets the executor deliver the command that accompanies the last one

    def wait_for_cylinder(self, position):
        """Wait for the obstacle_extractor node to detect a cylinder at `position` in the base frame."""
        clouds = []
        self.create_subscription(topics.OBSTACLES, clouds.append)

        def is_detected():
            return clouds and any(math.dist(row[:2], position) < 0.04 for row in parse_obstacles(clouds[-1]).cylinders)

        self.wait_until(is_detected, f"a cylinder at {position}")
        assert clouds[-1].header.frame_id == "base_link"

    def load_latest_episode(self):
        with EpisodeStore(self.model_path) as store:
            return next(store.iterate_newest_first())
