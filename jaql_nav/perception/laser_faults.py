"""Detect a laser that has gone blank or frozen, by comparing each scan with what earlier scans and odometry predict."""

import math

import numpy as np

from jaql_nav.common.geometry import Array, Pose, to_local, to_world
from jaql_nav.perception.pose_buffer import StampedPose
from jaql_nav.perception.scan import ProcessedScan

_MIN_EXPECTED_RETURNS = 2.5  # fewer can fall between beams for any length of time
_BLANK_FRACTION = 0.02  # of the previous returns: a scan with no more than this counts as blank
_FAULT_EVIDENCE = 10.0  # expected returns, summed over consecutive blank scans
_REMOVAL_TIME = 3.5  # seconds of a fault after which the objects may have been removed; longer than any scan timeout
_RANGE_MARGIN, _BEARING_MARGIN = 0.05, 0.3  # metres and radians: an object at the edge of the view can simply leave it
_RELIABLE_RANGE, _RELIABLE_FRACTION = 2.5, 0.8  # metres, and the fraction of the longest range that is always measured
_MAX_ENCLOSURE_GAP = 2.5  # radians: returns with no wider gap surround the robot, and cannot all be removed
_MIN_CHANGE = 0.03  # metres or radians: a change that a live laser would show
_MIN_NOISE = 0.001  # metres: the lower quartile of the second differences of noisy ranges


class BlankScanDetector:
    """A scan with no returns is open space, unless the previous returns should still be in view.

    Objects on an otherwise empty floor may really be removed while the robot is at rest, so that fault expires. It
    does not if the robot was moving, if the returns surrounded it, or if the code for no return has changed.
    """

    def __init__(self) -> None:
        self._uses_infinity, self._longest_range = False, 0.0
        self.clear()

    def clear(self) -> None:
        """Discard the reference returns, because the robot has been moved."""
        self._reference: tuple[ProcessedScan, Pose] | None = None  # the latest scan with returns, and its pose
        self._evidence, self._began_in_motion = 0.0, False
        self._fault_time: float | None = None

    def expire_reference(self) -> None:
        if self._reference is None or not (self._began_in_motion or _is_enclosed(self._reference[0])):
            self.clear()

    @property
    def is_faulty(self) -> bool:
        return self._fault_time is not None

    def update(self, scan: ProcessedScan, scan_pose: StampedPose, is_moving: bool) -> bool:
        """Returns whether the scan is valid. One that is not becomes a fault once there is enough evidence."""
        if len(scan.points) > (_BLANK_FRACTION * len(self._reference[0].points) if self._reference else 0):
            self.clear()
            self._reference, self._uses_infinity = (scan, scan_pose.pose), scan.has_infinite_range
            self._longest_range = max(self._longest_range, scan.ranges[np.isfinite(scan.ranges)].max())
            return True
        if self._fault_time is not None and abs(scan_pose.t - self._fault_time) > _REMOVAL_TIME:
            self.expire_reference()
        expected_count = self._count_expected_returns(scan, scan_pose.pose)
        if self._uses_infinity and not scan.has_infinite_range:
            expected_count = math.inf
        if expected_count < _MIN_EXPECTED_RETURNS:
            self._evidence, self._began_in_motion, self._fault_time = 0.0, False, None
            return True
        self._began_in_motion |= is_moving and not self._evidence
        self._evidence += expected_count
        if self._evidence >= _FAULT_EVIDENCE and self._fault_time is None:
            self._fault_time = scan_pose.t
        return False

    def _count_expected_returns(self, scan: ProcessedScan, pose: Pose) -> float:
        if self._reference is None:
            return 0.0
        old_scan, old_pose = self._reference
        old_ranges, old_beams, _ = old_scan.project_to_beams(old_scan.points)
        ranges, beams, in_view = scan.project_to_beams(to_local(pose, to_world(old_pose, old_scan.points)))
        is_expected = in_view & ~scan.is_masked[beams] & self._is_reliably_measurable(scan, ranges, beams)
        is_expected &= self._is_reliably_measurable(old_scan, old_ranges, old_beams)
        return float((old_ranges[is_expected] / ranges[is_expected]).sum())  # a nearer surface intersects more beams

    def _is_reliably_measurable(self, scan: ProcessedScan, ranges: Array, beams: Array) -> Array:
        # Some drivers declare a range_max far beyond their true one.
        max_range = _RELIABLE_FRACTION * max(min(_RELIABLE_RANGE, scan.range_max), self._longest_range)
        edge = 0 if scan.is_full_circle else _BEARING_MARGIN / scan.angle_increment
        in_field = (beams >= edge) & (beams < len(scan.ranges) - edge)
        return in_field & (ranges > scan.range_min + _RANGE_MARGIN) & (ranges < max_range)


class FrozenScanDetector:
    """Identical ranges are one measurement, regardless of their stamps.

    A repeated measurement stays current only while the robot's motion would not have changed it, as at rest under a
    noiseless simulated laser.

    Attributes:
        is_repeat: whether the latest scan is an outdated repeat of the one before.
        age: seconds since the latest scan was last consistent with odometry.
    """

    def __init__(self) -> None:
        self._ranges = np.empty(0)
        self._first_pose: Pose | None = None
        self._consistent_time = 0.0
        self.is_repeat, self.age = False, 0.0

    def clear(self) -> None:
        """Discard the pose of the scan. A laser that was frozen stays so until its ranges change."""
        self._first_pose = None

    def update(self, scan: ProcessedScan, scan_pose: StampedPose) -> None:
        self.is_repeat = bool(len(scan.points)) and np.array_equal(scan.ranges, self._ranges)
        if not self.is_repeat or (self._first_pose is None and not self.age):
            self._ranges, self._first_pose, self.is_repeat = scan.ranges, scan_pose.pose, False
            self._consistent_time, self.age = scan_pose.t, 0.0
        elif self._first_pose is None:
            self.age = math.inf
        elif _is_changed_by_motion(scan, self._first_pose, scan_pose.pose):
            self.age = max(self.age, abs(scan_pose.t - self._consistent_time))
        else:
            self._consistent_time, self.age, self.is_repeat = scan_pose.t, 0.0, False


def _is_enclosed(scan: ProcessedScan) -> bool:
    angles = np.flatnonzero(np.isfinite(scan.ranges)) * scan.angle_increment
    return bool(np.diff(angles, append=angles[0] + math.tau).max() < _MAX_ENCLOSURE_GAP)


def _is_changed_by_motion(scan: ProcessedScan, first_pose: Pose, pose: Pose) -> bool:
    """A noisy laser never repeats a scan. A noiseless one does, along a featureless corridor."""
    rotation = abs(math.remainder(pose[2] - first_pose[2], math.tau))
    if max(math.dist(pose[:2], first_pose[:2]), rotation) < _MIN_CHANGE:
        return False
    returns = scan.ranges[np.isfinite(scan.ranges)]
    if len(returns) > 2 and np.quantile(np.abs(np.diff(returns, 2)), 0.25) > _MIN_NOISE:
        return True
    predicted, beams, in_view = scan.project_to_beams(to_local(pose, to_world(first_pose, scan.points)))
    adjacent = scan.ranges.take(beams + np.array([[-1], [0], [1]]), mode="wrap")
    is_different = (predicted < adjacent.min(axis=0) - _MIN_CHANGE) | (predicted > adjacent.max(axis=0) + _MIN_CHANGE)
    return bool((in_view & is_different & (predicted < _RELIABLE_FRACTION * scan.range_max)).any())
