"""The collision monitor slows or stops the robot along its arc, using raw scan points. It never steers."""

import math
from collections import defaultdict, deque
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from jaql_nav.common.enums import FilterReason
from jaql_nav.common.geometry import ZERO_VELOCITY, Array, Velocity
from jaql_nav.common.velocity_limit import STANDSTILL, BlindZone, BrakingModel, VelocityLimit
from jaql_nav.mapping.point_map import LocalPointMap
from jaql_nav.perception.approach_detection import ApproachDetector
from jaql_nav.perception.pose_buffer import PoseBuffer, StampedPose
from jaql_nav.perception.scan import ProcessedScan
from jaql_nav.profile import Profile
from jaql_nav.safety.response_estimator import ResponseEstimator

_YIELD_TIME_MARGIN = 0.8  # seconds between the robot's standstill and the arrival of an approaching object
_YIELD_HOLD_TIME = 1.5  # seconds after the last approach, since one person may occlude another
_BUMPER_DEBOUNCE_TIME = 2.0  # seconds after a release in which another press is the same contact
_MAP_RESOLUTION = 0.01  # metres
_MAP_MARGIN, _MAP_STOP_DISTANCES = 0.5, 3  # the point map covers these metres, plus this many stopping distances
_TIME_TO_LIVE = 1.2  # seconds
_UNSTAMPED_LATENCY = 0.2  # seconds assumed for a scan without a stamp: one revolution of a slow laser
_MIN_PENDING_TIME = 0.25  # seconds
_STALL_TIME = 1.0  # seconds beyond the stop time for which a slowed command may fail to move the base
_FORWARD, _BACKWARD = 1.0, -1.0


class FilteredCommand(NamedTuple):
    """The command to send, and why it differs from the requested command."""

    command: Velocity
    reason: FilterReason | None = None


class CollisionMonitor:
    """Pass every scan to `update_scan`, and send the base only what `filter_command` returns."""

    def __init__(self, profile: Profile, poses: PoseBuffer) -> None:
        self._profile, self._poses = profile, poses
        self._response = ResponseEstimator(profile)
        self._point_map = LocalPointMap(_MAP_RESOLUTION, _TIME_TO_LIVE, is_conservative=True)
        self._blind_zones: dict[Hashable, BlindZone] = {}  # by laser
        self._scan_latency = 0.0  # seconds that alignment with odometry does not compensate
        self._is_bumper_pressed, self._bumper_direction, self._bumper_time = False, _FORWARD, -math.inf
        self._pending_commands: deque[tuple[float, Velocity]] = deque()  # sent, and perhaps not yet executed
        self._approach_detectors: dict[Hashable, ApproachDetector] = defaultdict(ApproachDetector)  # by laser
        self._last_approach_times = {_FORWARD: -math.inf, _BACKWARD: -math.inf}  # on odometry's clock
        self._last_progress_time: float | None = None  # when the robot last moved, or was not being slowed
        poses.add_jump_callback(self.clear)

    @property
    def stop_time(self) -> float:
        """The profile's stop time in seconds, or the measured one if that is longer."""
        return max(self._profile.stop_time, self._response.response_time + self._scan_latency)

    @property
    def braking(self) -> BrakingModel:
        """What a planner needs to apply this monitor's rule."""
        pending_time = min(max(self._response.response_time, _MIN_PENDING_TIME), self.stop_time / 2)
        return BrakingModel(self.stop_time, self._response.turn_gains, pending_time)

    def clear(self) -> None:
        """Discard all observations, because the robot has been moved."""
        self._point_map.clear()
        self._approach_detectors.clear()

    def restart(self) -> None:
        """Prepare for a new clock. Observed points are kept."""
        self._point_map.shorten_lifetimes()
        self._pending_commands.clear()
        self._last_progress_time = None
        self._response.restart()
        self._approach_detectors.clear()
        self._last_approach_times = dict.fromkeys(self._last_approach_times, -math.inf)

    def update_scan(self, scan: ProcessedScan, scan_pose: StampedPose) -> None:
        profile, velocity, (t, pose) = self._profile, self._poses.velocity, scan_pose
        reachable_radius = profile.radius + _MAP_STOP_DISTANCES * profile.speed_limit * self.stop_time
        map_radius = _MAP_MARGIN + max(reachable_radius, scan.range_min)
        self._point_map.update(scan, scan_pose, map_radius, self._poses.is_moving)
        self._blind_zones[scan.source_id] = BlindZone((scan.origin[0], scan.origin[1]), scan.reliable_range_min)
        self._scan_latency = _UNSTAMPED_LATENCY if scan.stamp is None else 0.0
        self._record_approaches(t, *self._approach_detectors[scan.source_id].update(t, pose, velocity.turn, scan))

    def update_bumper(self, is_pressed: bool) -> None:
        """While the bumper is pressed, the robot may not continue in the direction that pressed it."""
        t = self._poses.latest.t if self._poses.latest else 0.0
        if is_pressed and not self._is_bumper_pressed and abs(t - self._bumper_time) > _BUMPER_DEBOUNCE_TIME:
            was_reversing = any(command.speed < 0 for _, command in self._pending_commands)
            self._bumper_direction = _BACKWARD if was_reversing else _FORWARD
        if is_pressed or self._is_bumper_pressed:
            self._is_bumper_pressed, self._bumper_time = is_pressed, t

    def filter_command(self, now: float, requested: Velocity) -> FilteredCommand:
        """Call this for every command, including zeros. `now` is in seconds, and simulated in a simulation."""
        while self._pending_commands and not 0 <= now - self._pending_commands[0][0] <= self.braking.pending_time:
            self._pending_commands.popleft()
        filtered = self._compute_safe_command(self._scale_to_limits(requested))
        self._pending_commands.append((now, filtered.command))
        self._response.update(now, filtered.command, self._poses.velocity)
        return filtered

    def _record_approaches(self, t: float, points: Array, speeds: Array) -> None:
        """Yield to anything that would arrive before the robot could stop. Reversing away from it stays possible."""
        distances = np.hypot(*points.T)
        for direction in self._last_approach_times:
            closing_speeds = speeds + direction * self._profile.speed_limit * points[:, 0] / distances
            is_imminent = distances - self._profile.radius < closing_speeds * (self.stop_time + _YIELD_TIME_MARGIN)
            if (is_imminent & ((direction > 0) | (points[:, 0] < 0))).sum() > 1:  # one return may be an outlier
                self._last_approach_times[direction] = t

    def _scale_to_limits(self, command: Velocity) -> Velocity:
        if not all(map(math.isfinite, command)):
            return ZERO_VELOCITY
        profile = self._profile
        speed_limit = profile.get_speed_limit(command.speed)
        excess = max(1.0, abs(command.speed) / speed_limit, abs(command.turn) / profile.max_turn_rate)
        return Velocity(command.speed / excess, command.turn / excess)

    def _compute_safe_command(self, requested: Velocity) -> FilteredCommand:
        latest = self._poses.latest
        if latest is None:
            return FilteredCommand(ZERO_VELOCITY, FilterReason.NO_ODOMETRY if any(requested) else None)
        if requested.speed:
            direction = math.copysign(1, requested.speed)
            if self._is_bumper_pressed and direction == self._bumper_direction:
                return FilteredCommand(ZERO_VELOCITY, FilterReason.BUMPER)
            if 0 <= latest.t - self._last_approach_times[direction] < _YIELD_HOLD_TIME:
                return FilteredCommand(ZERO_VELOCITY, FilterReason.YIELDING)
        limit = VelocityLimit(self._profile.body, self.braking, list(self._blind_zones.values()))
        points, pending = (
            self._point_map.get_points_in_base_frame(latest.pose),
            [row[1] for row in self._pending_commands],
        )
        scale = limit.compute_scale(points, requested, self._poses.velocity, pending)
        if scale == 1 or self._poses.is_moving or self._last_progress_time is None:
            self._last_progress_time = latest.t
        if scale == 1:
            return FilteredCommand(requested)
        command = Velocity(scale * requested.speed, scale * requested.turn)
        is_negligible = abs(command.speed) < STANDSTILL.speed and (
            requested.speed or abs(command.turn) < STANDSTILL.turn
        )
        # A command that was slowed into the base's dead band would otherwise wait for ever.
        if is_negligible or abs(latest.t - self._last_progress_time) > self.stop_time + _STALL_TIME:
            return FilteredCommand(ZERO_VELOCITY, FilterReason.STOPPED)
        return FilteredCommand(command, FilterReason.SLOWED)
