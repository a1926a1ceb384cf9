"""Check a rendered scan against the scene's geometry. A faulty render engine still publishes scans."""

import numpy as np

from jaql_nav.common.geometry import Pose, to_local, to_world
from jaql_nav.perception.scan import ProcessedScan
from jaql_nav.sim.scene import Scene

_RELIABLE_DETECTION_RANGE = 4.0  # metres: at least two beams hit a 3-inch post at this range
_RANGE_TOLERANCE = 0.1  # metres


def diagnose_scan(scan: ProcessedScan, pose: Pose, scene: Scene) -> str | None:
    """How `scan` contradicts `scene`, or None if they agree. `pose` is the true pose in the scene's frame."""
    if scan.fault:
        return scan.fault
    discs = scene.get_discs(to_world(pose, scan.origin))
    offsets = to_local(pose, discs[:, :2]) - scan.origin
    distances = np.hypot(*offsets.T) - discs[:, 2]
    expected, measured = distances.min(initial=np.inf), scan.ranges.min()
    if len(discs) and not scan.covers_bearings(np.arctan2(*offsets.T[::-1]))[distances.argmin()]:
        return None  # the nearest obstacle is outside the field of view
    if expected < _RELIABLE_DETECTION_RANGE and not np.isfinite(measured):
        return "the laser renders nothing: check the render engine (ogre2 needs OpenGL 3.3, or EGL with no display)"
    is_in_range = min(expected, measured) < _RELIABLE_DETECTION_RANGE
    if is_in_range and abs(max(expected, scan.range_min) - measured) > _RANGE_TOLERANCE:
        return f"the scan's minimum range is {measured:.2f} m, expected {expected:.2f} m: is this the right world?"
    return None
