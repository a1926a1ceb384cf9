"""Detect cylinders in a scan: narrow clusters in front of their background that are not collinear with a wall.

Positions are complex numbers, with the laser at the origin and the axes of the scan's `directions`.
"""

import math

import numpy as np

from jaql_nav.common.geometry import Array
from jaql_nav.perception.scan import ProcessedScan

MIN_RADIUS, MAX_RADIUS = 0.01, 0.25  # metres: a thinner cluster is an outlier, and a wider one is a surface

_CLUSTER_GAP = 0.06  # metres, in addition to the beam spacing: closer returns belong to one cluster
_COLLINEAR_TOLERANCE = 0.03  # metres
_WALL_BASELINE = 0.25  # metres of wall from which its direction is estimated
_MAX_DROPOUT_BEAMS = 12  # the longest gap between narrow clusters that is attributed to lost returns
_CURVATURE_TEST_WIDTH = 0.25  # metres: above this width, range noise cannot hide whether a cluster is curved
_MIN_CONVEXITY = 0.06  # the depth of a cluster's edges behind its mean range, as a fraction of its width
_RANGE_MAX_MARGIN = 0.1  # metres: a wall that is barely in range appears as one narrow cluster
_MAX_ANGULAR_WIDTH = 2.0  # radians
_SIDES = np.array([[-1], [1]])  # in arrays of two rows, the first is the clockwise side


def detect_cylinders(scan: ProcessedScan) -> Array:
    """The visible cylinders (n, 3), as x, y and radius in the base frame."""
    if not len(scan.points) or scan.too_close.sum() == len(scan.points):
        return np.empty((0, 3))
    clusters = _ScanClusters(scan)
    selected = clusters.is_narrow & ~clusters.find_wall_fragments()
    edges, beam_span, width = clusters.edges[:, selected], clusters.beam_span[selected], clusters.width[selected]

    # Only the near face is visible. Its mean range is slightly more than pi/4 of the radius short of the centre's.
    mean_range = clusters.compute_mean_ranges()[selected]
    sine = np.sin(beam_span * (scan.angle_increment / 2))
    distance = mean_range / (1 - sine * (math.pi / 4 + 0.12 * sine**2))
    bearing = scan.angle_min + scan.angle_increment * (clusters.beams[edges[0]] + (beam_span - 1) / 2)
    radius = distance * sine
    cylinders = np.column_stack([distance * np.cos(bearing), distance * np.sin(bearing), radius])
    cylinders[:, :2] += scan.origin

    # A cylinder's two edges have equal ranges, which exceed the mean range.
    edge_ranges = clusters.ranges[edges]
    is_convex = (width < _CURVATURE_TEST_WIDTH) | (edge_ranges.mean(axis=0) - mean_range > _MIN_CONVEXITY * width)
    is_round = is_convex & (np.abs(edge_ranges[0] - edge_ranges[1]) < radius + _CLUSTER_GAP)
    in_range = mean_range < scan.range_max - _RANGE_MAX_MARGIN
    return cylinders[is_round & in_range & (radius > MIN_RADIUS) & (radius < MAX_RADIUS)]


class _ScanClusters:
    """A scan's returns as a circular sequence, split wherever consecutive returns are far apart.

    Attributes:
        beams, ranges, points: (returns,) beam index, range and position.
        edges: (2, clusters) the indices of each cluster's first and last return.
        beam_span, width: (clusters,) sizes in beams and in metres.
        is_narrow: (clusters,) which clusters are no wider than a cylinder.
    """

    def __init__(self, scan: ProcessedScan) -> None:
        self._scan = scan
        beams_per_revolution = round(math.tau / scan.angle_increment)
        self.beams = np.flatnonzero(np.isfinite(scan.ranges) & ~scan.too_close)
        self.ranges = scan.ranges[self.beams]
        self.points = self.ranges * scan.directions.view(complex)[self.beams, 0]
        previous = np.arange(-1, len(self.beams) - 1)
        self._beam_gaps = self.beams - self.beams[previous]
        self._beam_gaps[0] += beams_per_revolution
        self._point_gaps = np.abs(self.points - self.points[previous])

        max_gaps = _CLUSTER_GAP + 1.5 * scan.angle_increment * self.ranges * np.minimum(self._beam_gaps, 2)
        is_first = self._point_gaps > max_gaps
        is_first[self._beam_gaps.argmax()] |= not is_first.any()
        first = np.flatnonzero(is_first)
        self.edges = np.array([first, previous[np.append(first[1:], first[0])] % len(previous)])
        self._sizes = (self.edges[1] - first) % len(previous) + 1
        self.beam_span = (self.beams[self.edges[1]] - self.beams[first]) % beams_per_revolution + 1
        self.width = np.abs(self.points[self.edges[1]] - self.points[first])
        self.is_narrow = (self.width < 2 * MAX_RADIUS) & (self.beam_span * scan.angle_increment < _MAX_ANGULAR_WIDTH)

    def compute_mean_ranges(self) -> Array:
        sums = np.concatenate([[0.0], self.ranges, self.ranges]).cumsum()
        return (sums[self.edges[0] + self._sizes] - sums[self.edges[0]]) / self._sizes

    def find_wall_fragments(self) -> Array:
        """Which clusters may be part of a larger surface, split by occlusion, lost returns or a grazing angle."""
        cluster_count = len(self.beam_span)
        neighbours = (np.arange(cluster_count) + _SIDES) % cluster_count
        adjacent = (self.edges + _SIDES) % len(self.beams)
        gap_indices = np.array([self.edges[0], adjacent[1]])
        beam_gaps = self._beam_gaps[gap_indices]
        may_connect = (beam_gaps <= _MAX_DROPOUT_BEAMS) | ~self.is_narrow[neighbours]
        is_small = self._sizes < 3
        has_gaps = beam_gaps[0] + beam_gaps[1] > 2
        spans_gap = may_connect[0] & may_connect[1] & (is_small | has_gaps) & self._is_collinear(*adjacent)[0]
        is_ambiguous = may_connect & self._extends_surface(adjacent)

        # A cylinder may be partly occluded by another, if enough of it is visible and it ends behind the occluder.
        is_occluded = (beam_gaps <= 2) & (self.ranges[adjacent] < self.ranges[self.edges])
        past_occluder = (adjacent + _SIDES * self._sizes[neighbours]) % len(self.beams)
        is_ambiguous |= is_occluded & (~self.is_narrow[neighbours] | is_small | self._extends_surface(past_occluder))
        if not self._scan.is_full_circle:
            is_ambiguous |= (self.beams[self.edges] + 2) % len(self._scan.ranges) < 4  # at the field of view's edge
        # A rough wall or a corner splits into clusters with a close neighbour on both sides.
        is_enclosed = is_occluded | ((self._point_gaps[gap_indices] < _WALL_BASELINE) & (cluster_count > 2))
        return is_ambiguous[0] | is_ambiguous[1] | spans_gap | (is_enclosed[0] & is_enclosed[1])

    def _extends_surface(self, start: Array) -> Array:
        """Whether each cluster is collinear with the surface that runs outward from the return at index `start`."""
        return_count = len(self.beams)
        is_sparse = self._point_gaps[(start + (_SIDES > 0)) % return_count] > _WALL_BASELINE / 2
        spacing = np.maximum(self._scan.angle_increment * self.ranges[start], 1e-4)
        offset = np.where(is_sparse, 1, (_WALL_BASELINE / spacing).astype(int) + 1)
        end = (start + _SIDES * offset) % return_count
        is_other_cluster = offset < return_count - 1 - self._sizes  # or the offset has wrapped around
        return is_other_cluster & self._is_collinear(start, end)

    def _is_collinear(self, start: Array, end: Array) -> Array:
        """Whether both edges of each cluster lie on the line through the returns at indices `start` and `end`."""
        edge, a, b = self.points[self.edges][:, None], self.points[start], self.points[end]
        baseline = np.abs(b - a)
        longest_side = np.maximum(baseline, np.maximum(np.abs(edge - a), np.abs(edge - b)))
        is_on_line = np.abs(((edge - a) * (b - a).conj()).imag) < _COLLINEAR_TOLERANCE * longest_side
        return is_on_line[0] & is_on_line[1] & (baseline > _WALL_BASELINE / 2)
