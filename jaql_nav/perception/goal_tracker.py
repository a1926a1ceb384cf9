"""The goal in the odometry frame, with an estimate of its drift."""

import math

from jaql_nav.common.geometry import Goal, Pose, require_goal
from jaql_nav.errors import InputError
from jaql_nav.perception.pose_buffer import PoseBuffer

DRIFT_LIMIT = 0.3  # metres of estimated drift above which the goal should be marked again

_ODOMETRY_ERROR = 0.02  # as a fraction of each distance and rotation
_MIN_DISPLACEMENT = 0.05  # metres or radians: smaller changes accumulate first, so that jitter is not counted


class GoalTracker:
    """Stores the goal until odometry jumps. Call `update_drift` after each new pose.

    Attributes:
        distance_travelled: metres since the goal was set.
        drift: the estimated distance, in metres, between the goal and its true position.
    """

    def __init__(self, poses: PoseBuffer) -> None:
        self._poses = poses
        poses.add_jump_callback(self.clear)
        self.clear()

    def clear(self) -> None:
        self.goal: Goal | None = None
        self.distance_travelled, self.drift, self._rotation_drift = 0.0, 0.0, 0j
        self._counted_pose: Pose | None = self._poses.latest and self._poses.latest.pose

    def set_goal(self, goal: Goal) -> None:
        goal = require_goal(goal)
        self.clear()
        self.goal = goal

    def set_goal_to_current_position(self, has_heading: bool = False) -> None:
        if self._poses.latest is None:
            raise InputError("there is no odometry yet, so the goal cannot be marked")
        self.set_goal(self._poses.latest.pose[: 2 + has_heading])

    def update_drift(self) -> None:
        if self.goal is None or self._poses.latest is None:
            return
        pose = self._poses.latest.pose
        previous = self._counted_pose = self._counted_pose or pose
        distance, rotation = math.dist(pose[:2], previous[:2]), math.remainder(pose[2] - previous[2], math.tau)
        if max(distance, abs(rotation)) > _MIN_DISPLACEMENT:
            self.distance_travelled += distance
            # A heading error rotates the goal about the robot, so it is weighted by the goal's distance.
            self._rotation_drift += rotation * (complex(*self.goal[:2]) - complex(*pose[:2]))
            self.drift = max(self.drift, _ODOMETRY_ERROR * (self.distance_travelled + abs(self._rotation_drift)))
            self._counted_pose = pose
