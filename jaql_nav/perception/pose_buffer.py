"""Recent odometry poses, and the velocity and discontinuities that they imply."""

import math
from collections import deque
from collections.abc import Callable
from itertools import islice, takewhile
from typing import NamedTuple

import numpy as np

from jaql_nav.common.geometry import ZERO_VELOCITY, Pose, Velocity, to_local
from jaql_nav.profile import Profile

_CAPACITY = 200  # poses
_VELOCITY_WINDOW = 0.09  # seconds: the minimum interval over which velocity is estimated
_REST_VELOCITY = Velocity(0.01, 0.1)  # slower motion may be noise
_MAX_EXTRAPOLATION = 1.2  # odometry periods

# Another controller may drive the base faster than the profile's limits, so a jump must far exceed them.
_JUMP_DISTANCE, _JUMP_SPEED_FACTOR = 0.15, 3  # metres, plus this multiple of the distance at the speed limit
_JUMP_ANGLE, _JUMP_TURN_FACTOR = 0.3, 4  # radians, plus this multiple of the angle at the turn rate limit
_DRIVER_RESTART_TIME = 1.0  # seconds: the minimum gap in odometry when its driver restarts


class StampedPose(NamedTuple):
    t: float  # seconds, on odometry's clock
    pose: Pose  # in the odometry frame


class PoseBuffer:
    """One instance serves every component of a process.

    Attributes:
        velocity: estimated from poses, because reported twists are noisy and some only repeat the command.
    """

    def __init__(self, profile: Profile) -> None:
        self.profile = profile
        self._history: deque[StampedPose] = deque(maxlen=_CAPACITY)
        self._jump_callbacks: list[Callable[[], None]] = []
        self.velocity = ZERO_VELOCITY

    @property
    def latest(self) -> StampedPose | None:
        return self._history[-1] if self._history else None

    @property
    def is_moving(self) -> bool:
        return abs(self.velocity.speed) > _REST_VELOCITY.speed or abs(self.velocity.turn) > _REST_VELOCITY.turn

    def add_jump_callback(self, callback: Callable[[], None]) -> None:
        """Call `callback` at each discontinuity, after which earlier odometry-frame coordinates are invalid."""
        self._jump_callbacks.append(callback)

    def restart(self, t: float, pose: Pose) -> None:
        """Start a new history on any clock. It is a jump unless `pose` is within coasting distance of the latest."""
        previous, coasting_distance = self.latest, self.profile.speed_limit * self.profile.stop_time
        self._history.clear()
        self.add(t, pose)
        if previous is not None and math.dist(previous.pose[:2], pose[:2]) > max(coasting_distance, _JUMP_DISTANCE):
            self.report_jump()

    def report_jump(self) -> None:
        """Also call this when the robot has been carried, which odometry does not show."""
        for callback in self._jump_callbacks:
            callback()

    def add(self, t: float, pose: Pose) -> None:
        previous = self.latest
        is_jump = previous is not None and self._is_jump(previous, t, pose)
        if previous is not None and (is_jump or t < previous.t):
            self._history.clear()
        elif previous is not None and t == previous.t:
            self._history.pop()
        self._history.append(StampedPose(t, pose))
        self.velocity = self._estimate_velocity()
        if is_jump:
            self.report_jump()

    def interpolate_pose(self, t: float) -> Pose:
        """The pose at time `t`, extrapolated by at most one odometry period. The buffer must not be empty."""
        if t == self._history[-1].t:
            return self._history[-1].pose
        newer_count = sum(1 for _ in takewhile(lambda entry: entry.t > t, reversed(self._history)))
        rows = np.array([(stamp, *pose) for stamp, pose in islice(reversed(self._history), newer_count + 2)])[::-1]
        rows[:, 3] = np.unwrap(rows[:, 3])
        if len(rows) > 1:
            rows = np.vstack([rows, 2 * rows[-1] - rows[-2]])
        x, y, yaw = (float(np.interp(t, rows[:, 0], rows[:, column])) for column in (1, 2, 3))
        return x, y, math.remainder(yaw, math.tau)

    def lookup_scan_pose(self, stamp: float | None) -> StampedPose:
        """The pose at a scan's `stamp`, or the latest pose if it has none. The buffer must not be empty."""
        latest = self._history[-1]
        period = latest.t - self._history[-2].t if len(self._history) > 1 else 0.0
        if stamp is None or stamp - latest.t > _MAX_EXTRAPOLATION * period:
            return latest
        return StampedPose(stamp, self.interpolate_pose(stamp))

    def _estimate_velocity(self) -> Velocity:
        t, pose = self._history[-1]
        older = (entry for entry in reversed(self._history) if t - entry.t >= _VELOCITY_WINDOW)
        start_time, (x, y, yaw) = next(older, self._history[0])
        if t == start_time:
            return ZERO_VELOCITY
        rotation = math.remainder(pose[2] - yaw, math.tau)
        distance = float(to_local((x, y, yaw + rotation / 2), pose[:2])[0])
        return Velocity(distance / (t - start_time), rotation / (t - start_time))

    def _is_jump(self, previous: StampedPose, t: float, pose: Pose) -> bool:
        dt = max(t - previous.t, 0.0)
        # After a long gap any displacement is feasible, but a driver that has restarted is back at its origin.
        is_at_origin = math.hypot(*pose[:2]) < 0.01 and math.dist(pose, previous.pose) > 0.05
        distance = math.dist(pose[:2], previous.pose[:2])
        angle = abs(math.remainder(pose[2] - previous.pose[2], math.tau))
        return (
            (dt >= _DRIVER_RESTART_TIME and is_at_origin)
            or distance > _JUMP_DISTANCE + _JUMP_SPEED_FACTOR * self.profile.speed_limit * dt
            or angle > _JUMP_ANGLE + _JUMP_TURN_FACTOR * self.profile.max_turn_rate * dt
        )
