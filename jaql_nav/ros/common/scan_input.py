"""The scans of every laser that publishes on `scan`, transformed into the base frame, checked and filtered."""

import math
from typing import NamedTuple

from nav_msgs.msg import Odometry
from sensor_msgs.msg import LaserScan

from jaql_nav.errors import InputError
from jaql_nav.perception.pose_buffer import PoseBuffer, StampedPose
from jaql_nav.perception.scan import ProcessedScan
from jaql_nav.perception.scan_clock import ScanClock
from jaql_nav.perception.scan_source import ScanSource
from jaql_nav.perception.transforms import describe_mount, is_same_mount
from jaql_nav.ros.common.messages import parse_scan
from jaql_nav.ros.common.node import OK, WARN, JaqlNode
from jaql_nav.ros.common.tf import check_scan_angles, subscribe_to_transforms

MAX_LASERS = 8

_ANGLE_TOLERANCE = 0.5  # radians: some drivers vary their angles from scan to scan


class _FieldOfView(NamedTuple):
    centre: float = 0.0  # radians, in the laser's frame
    width: float = math.tau  # radians

    def matches(self, other: "_FieldOfView") -> bool:
        centre_offset = math.remainder(self.centre - other.centre, math.tau)
        return max(abs(centre_offset), abs(self.width - other.width)) < _ANGLE_TOLERANCE


class _Laser(NamedTuple):
    frame: str
    field_of_view: _FieldOfView
    clock: ScanClock
    source: ScanSource


class ScanResult(NamedTuple):
    source_id: int | None  # identifies the laser
    error: str | None = None  # why the scan is unusable
    scan: ProcessedScan | None = None  # None if it is unusable
    pose: StampedPose | None = None  # where it was taken; None if it must not update any map


class ScanInput:
    """Lasers are told apart by frame and field of view. The mount comes from TF, or else from the profile."""

    def __init__(self, node: JaqlNode, poses: PoseBuffer) -> None:
        self._node, self._poses, self._transforms = node, poses, subscribe_to_transforms(node)
        self._lasers: list[_Laser] = []
        self.base_frame = ""

    def on_odometry(self, message: Odometry) -> None:
        self.base_frame = message.child_frame_id.lstrip("/")

    def process_scan(self, message: LaserScan) -> ScanResult:
        source_id = None
        try:
            source_id = self._identify_laser(message)
            laser, scan = self._lasers[source_id], self._transform_scan(message, source_id)
        except InputError as error:
            return ScanResult(source_id, str(error))
        if self._poses.latest is not None and scan.stamp is not None:
            scan.stamp = laser.clock.convert_stamp(scan.stamp, self._poses.latest.t, self._node.get_time())
        fault, scan_pose = laser.source.process(scan)
        return ScanResult(source_id, fault.value) if fault else ScanResult(source_id, None, scan, scan_pose)

    def _identify_laser(self, message: LaserScan) -> int:
        frame, field_of_view = message.header.frame_id.lstrip("/"), _parse_field_of_view(message)
        for index, laser in enumerate(self._lasers):
            if laser.frame == frame and (field_of_view is None or field_of_view.matches(laser.field_of_view)):
                return index
        if len(self._lasers) == MAX_LASERS:
            raise InputError(f"scans come from more than the limit of {MAX_LASERS} frames and fields of view")
        source = ScanSource(self._node.profile, self._poses)
        self._lasers.append(_Laser(frame, field_of_view or _FieldOfView(), ScanClock(), source))
        return len(self._lasers) - 1

    def _transform_scan(self, message: LaserScan, source_id: int) -> ProcessedScan:
        frame, mount, origin = self._lasers[source_id].frame, self._node.profile.laser, "the profile"
        if tf_mount := self._transforms.lookup_laser_mount(self.base_frame, frame, mount):
            mount, origin = tf_mount, "TF" if is_same_mount(tf_mount, mount) else "TF, unlike the profile"
        elif other_frames := {laser.frame for laser in self._lasers} - {frame}:
            raise InputError(
                f"lasers publish in the frames '{frame}' and '{min(other_frames)}', so TF must give each mount"
            )
        level, text = OK, f"the laser is at {describe_mount(mount)}, from {origin}"
        if warning := check_scan_angles(message):
            level, text = WARN, f"{text}; {warning}"
        self._node.update_diagnostic(f"laser {source_id + 1}" if source_id else "laser", level, text)
        return ProcessedScan(parse_scan(message), mount, source_id)


def _parse_field_of_view(message: LaserScan) -> _FieldOfView | None:
    """None if the scan is empty or its angles are invalid. All full circles are equal, whatever their `angle_min`."""
    span = message.angle_increment * len(message.ranges)
    centre = message.angle_min + span / 2
    if not span or not math.isfinite(centre):
        return None
    return _FieldOfView(centre, abs(span)) if abs(span) < math.tau - _ANGLE_TOLERANCE else _FieldOfView()
