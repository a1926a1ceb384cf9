"""The scans of one laser: aligned with odometry, checked for faults, and filtered."""

from typing import NamedTuple

from jaql_nav.common.enums import FilterReason
from jaql_nav.perception.body_mask import BodyMask
from jaql_nav.perception.laser_faults import BlankScanDetector, FrozenScanDetector
from jaql_nav.perception.pose_buffer import PoseBuffer, StampedPose
from jaql_nav.perception.return_filter import ReturnFilter
from jaql_nav.perception.scan import ProcessedScan
from jaql_nav.profile import Profile

_MIN_LATENCY_BUDGET = 0.3  # seconds: one revolution of a slow laser, and its transport


class ScanCheck(NamedTuple):
    fault: FilterReason | None = None  # why the robot must not move on this scan
    pose: StampedPose | None = None  # where the scan was taken, or None if it must not update any map


class ScanSource:
    """One instance for each laser."""

    def __init__(self, profile: Profile, poses: PoseBuffer) -> None:
        self._poses = poses
        self._max_age = max(profile.stop_time / 2, _MIN_LATENCY_BUDGET) + profile.control_period
        self._body_mask, self._filter = BodyMask(profile.body), ReturnFilter()
        self._blank_detector, self._frozen_detector = BlankScanDetector(), FrozenScanDetector()
        poses.add_jump_callback(self.clear)

    def clear(self) -> None:
        """Discard the earlier scans, because the robot has been moved."""
        self._body_mask.clear()
        self._filter.clear()
        self._blank_detector.clear()
        self._frozen_detector.clear()

    def restart(self) -> None:
        """Prepare for a new clock, and for objects that were moved between episodes."""
        self._filter.clear()
        self._blank_detector.expire_reference()
        self._frozen_detector.clear()

    def process(self, scan: ProcessedScan) -> ScanCheck:
        """Check `scan`, and mask its false returns in place. Its stamp, if any, must be on odometry's clock."""
        latest = self._poses.latest
        if scan.fault or latest is None:
            return ScanCheck(scan.fault)
        if scan.stamp is not None and latest.t - scan.stamp > self._max_age:
            return ScanCheck(FilterReason.STALE_SCAN)
        scan_pose = self._poses.lookup_scan_pose(scan.stamp)
        self._body_mask.mask_body(scan, scan_pose.pose)
        self._frozen_detector.update(scan, scan_pose)
        if self._frozen_detector.is_repeat:
            return ScanCheck(FilterReason.FROZEN_LASER if self._frozen_detector.age > self._max_age else None)
        self._filter.mask_unconfirmed(scan, scan_pose.pose, self._poses.velocity.turn)
        if not self._blank_detector.update(scan, scan_pose, self._poses.is_moving):
            return ScanCheck(FilterReason.BLANK_LASER if self._blank_detector.is_faulty else None)
        return ScanCheck(None, scan_pose)
