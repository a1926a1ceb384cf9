"""The robot's shape in the base frame: a disc or a simple polygon."""

import math
from functools import lru_cache
from itertools import combinations
from typing import Any

import numpy as np
import yaml

from jaql_nav.common.config_loader import parse_float
from jaql_nav.common.geometry import Array, Point, complex_to_points, points_to_complex
from jaql_nav.common.polygon import Polygon

Vertices = tuple[Point, ...]

MAX_VERTICES = 64

_MAX_COORDINATE = 2.0  # metres


class Footprint(Polygon):
    """Adds outlines to the kernel's distances and collision times.

    Attributes:
        vertices: (n, 2). A disc has one, at the origin.
        half_width: metres; half of its extent along y.
    """

    def __init__(self, vertices: Array, padding: float) -> None:
        super().__init__(vertices, padding)
        self.vertices, self.is_disc = vertices, len(vertices) == 1
        self.half_width = float(np.ptp(vertices[:, 1]) / 2 + padding)

    def sample_outline(self, spacing: float) -> Array:
        """Points (n, 2) around the edge, at most `spacing` metres apart, including every vertex."""
        if self.is_disc:
            count = math.ceil(math.tau * self.padding / spacing)
            return complex_to_points(self.padding * np.exp(1j * math.tau / count * np.arange(count)))
        starts = points_to_complex(self.vertices)
        edges = zip(starts, np.roll(starts, -1), strict=True)
        samples = [np.linspace(a, b, math.ceil(abs(b - a) / spacing), endpoint=False) for a, b in edges]
        return complex_to_points(np.concatenate(samples))


@lru_cache(maxsize=32)
def get_footprint(shape: Vertices | float) -> Footprint:
    """The polygon with these vertices, or the disc with this radius."""
    return Footprint(np.array(shape), 0.0) if isinstance(shape, tuple) else Footprint(np.zeros((1, 2)), shape)


def parse_vertices(content: Any) -> Vertices:
    """From a list of [x, y], or Nav2's string form of one. Raises ValueError unless it is a valid footprint."""
    if isinstance(content, str):
        try:
            content = yaml.safe_load(content) if len(content) < 100 * MAX_VERTICES and "*" not in content else None
        except yaml.YAMLError:
            content = None
    if not isinstance(content, list) or not all(isinstance(row, list) and len(row) == 2 for row in content):
        raise ValueError("footprint must be a list of [x, y] points, such as [[0.2, 0.1], [-0.2, 0.1], [0.0, -0.2]]")
    points = [(parse_float("footprint x", x), parse_float("footprint y", y)) for x, y in content]
    # A repeated point, as at the end of a closed ring, is not another vertex.
    vertices = tuple(
        point for point, following in zip(points, points[1:] + points[:1], strict=True) if point != following
    )
    if not 3 <= len(vertices) <= MAX_VERTICES:
        raise ValueError(f"footprint has {len(vertices)} distinct points, but needs 3 to {MAX_VERTICES}")
    if (extent := max(math.hypot(*vertex) for vertex in vertices)) > _MAX_COORDINATE:
        raise ValueError(f"footprint extends {extent:g} from the origin, but the limit is {_MAX_COORDINATE:g}, in m")
    if _crosses_itself(points_to_complex(np.array(vertices))):
        raise ValueError("footprint crosses itself: list its points in order around the robot")
    if get_footprint(vertices).compute_distances(np.zeros((1, 2)))[0] > 1e-9:
        raise ValueError("footprint does not contain the origin: give its points in the base frame")
    return vertices


def _crosses_itself(vertices: Array) -> bool:
    """Whether two edges that are not adjacent intersect, or two adjacent ones overlap."""

    def get_side(a: complex, b: complex, point: complex) -> float:
        return round(((point - a) * (b - a).conjugate()).imag, 12)

    edges = list(zip(vertices, np.roll(vertices, -1), strict=True))
    for (first, (a, b)), (second, (c, d)) in combinations(enumerate(edges), 2):
        is_collinear = get_side(a, b, c) == get_side(a, b, d) == 0
        if second - first in (1, len(edges) - 1):
            if is_collinear and ((b - a) * (d - c).conjugate()).real < 0:
                return True
        elif not is_collinear and get_side(a, b, c) * get_side(a, b, d) <= 0 >= get_side(c, d, a) * get_side(c, d, b):
            return True
    return False
