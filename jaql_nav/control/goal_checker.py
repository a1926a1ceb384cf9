"""Decide when the robot has reached its goal."""

import math

from jaql_nav.common.geometry import Goal, Pose, Velocity, pose_to_local
from jaql_nav.common.velocity_limit import STANDSTILL
from jaql_nav.profile import Profile

_MIN_STOP_TIME = 0.25  # seconds of zero commands, so that none is still pending when rest is measured


class GoalChecker:
    """At constant speed the robot passes through its goal. With learned speed it must come to rest there.

    Attributes:
        is_inside: whether the latest pose is within the goal's tolerances.
        stopped_time: seconds for which the command has been zero.
    """

    def __init__(self, profile: Profile) -> None:
        self._profile = profile
        self.is_inside, self.stopped_time = False, 0.0

    def update(self, dt: float, pose: Pose, velocity: Velocity, previous_command: Velocity, goal: Goal) -> bool:
        profile, (x, y, *yaws) = self._profile, pose_to_local(pose, goal)
        self.is_inside = math.hypot(x, y) <= profile.goal_radius and all(
            abs(yaw) <= profile.goal_yaw_tolerance for yaw in yaws
        )
        self.stopped_time = 0.0 if any(previous_command) else self.stopped_time + dt
        is_still = abs(velocity.speed) < STANDSTILL.speed and abs(velocity.turn) < STANDSTILL.turn
        # Noisy odometry may never read as still, but the robot has stopped after its stop time.
        has_stopped = self.stopped_time >= (_MIN_STOP_TIME if is_still else 2 * profile.stop_time)
        return self.is_inside and (has_stopped or not profile.max_speed)
