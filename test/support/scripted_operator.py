"""A scripted operator that observes the robot's true pose, and acts only through the gamepad."""

import math

import numpy as np

from jaql_nav.common.enums import EpisodeState, Mode, OperatorAction
from jaql_nav.common.geometry import to_local
from jaql_nav.sim.teacher import ScriptedTeacher

_STEERING_TIMEOUT = 600.0  # seconds of real time
_SETTLING_TIME = 1.0  # seconds of the robot's time


class ScriptedOperator:
    """`get_true_pose` returns the robot's time and true pose. `posts` is (n, 3): x, y and radius in the same frame."""

    def __init__(self, harness, gamepad, profile, get_true_pose):
        self._harness, self._gamepad, self._profile, self._get_true_pose = harness, gamepad, profile, get_true_pose
        self.posts, self._rng = np.empty((0, 3)), np.random.default_rng(0)

    @property
    def position(self):
        return self._get_true_pose()[1][:2]

    def enable_motion(self):
        def wait_for_diagnostic(*texts):
            def find_message():
                message = self._harness.get_diagnostic_message("guard: motion")
                return any(text in message for text in texts) and message

            return self._harness.wait_until(find_message, f"one of {texts}")

        def try_enable_motion():
            self._gamepad.release_deadman()
            wait_for_diagnostic("the dead-man is not held")
            self._gamepad.press_deadman()
            return wait_for_diagnostic("free to move", "press it again") == "free to move"

        self._harness.wait_until(try_enable_motion, "the dead-man to be accepted")

    def drive_to(self, point):
        def compute_stick(pose):
            x, y = to_local(pose, point)
            bearing = math.atan2(y, x)
            return min(0.1 + 2 * x, 1.0) * (abs(bearing) < 0.3), float(np.clip(bearing, -0.6, 0.6))

        self._steer_until(compute_stick, lambda: math.dist(self.position, point) < 0.05)

    def turn_toward(self, point):
        def compute_bearing(pose):
            return math.atan2(*to_local(pose, point)[::-1])

        self._steer_until(
            lambda pose: (0.0, math.copysign(0.3, compute_bearing(pose))),
            lambda: abs(compute_bearing(self._get_true_pose()[1])) < 0.2,
        )

    def mark_goal(self):
        """Returns the goal's true position."""
        previous_goal = self._harness.status.goal
        self._gamepad.click_button(OperatorAction.MARK_GOAL)
        self._harness.wait_until(lambda: self._harness.status.goal not in (previous_goal, None), "the marked goal")
        return self.position

    def run_episode(self, mode, true_goal):
        """Returns the outcome, once the episode has been learned from. It steers only in `teach` mode."""
        harness, teacher = self._harness, ScriptedTeacher(self._profile, self._rng)
        episode_number = harness.status.episode_number + 1

        def compute_stick(pose):
            posts = np.column_stack([to_local(pose, self.posts[:, :2]), self.posts[:, 2]])
            return teacher.stick(to_local(pose, true_goal), posts) if mode == Mode.TEACH else (0.0, 0.0)

        self._gamepad.click_button(OperatorAction(mode))
        self._steer_until(
            compute_stick, lambda: harness.status.episode_number == episode_number and harness.status.outcome
        )
        harness.wait_until(lambda: harness.status.state == EpisodeState.IDLE, "learning to finish")
        return harness.status.outcome

    def _steer_until(self, compute_stick, is_done):
        """Update the stick once each control period until `is_done`, then centre it and wait for the robot to stop."""
        update_time = -math.inf

        def update_stick():
            nonlocal update_time
            t, pose = self._get_true_pose()
            if t - update_time > 0.9 * self._profile.control_period:
                self._gamepad.stick, update_time = compute_stick(pose), t
                self._gamepad.publish_state()
            return is_done()

        self._harness.wait_until(update_stick, "the operator to finish", _STEERING_TIMEOUT)
        self._gamepad.stick, end_time = (0.0, 0.0), self._get_true_pose()[0] + _SETTLING_TIME
        self._gamepad.publish_state()
        self._harness.wait_until(lambda: self._get_true_pose()[0] > end_time, "the robot to stop")
