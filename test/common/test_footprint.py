"""Footprints, checked against Matplotlib's point-in-polygon test and against dense sampling."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.path import Path
from scipy.spatial.distance import cdist

from jaql_nav.common.footprint import get_footprint, parse_vertices
from jaql_nav.common.geometry import complex_to_points, points_to_complex


def make_random_footprint(rng):
    """A star-shaped polygon, which is usually concave."""
    count = rng.integers(4, 10)
    angles = (np.arange(count) + rng.uniform(0, 0.9, count)) * 2 * np.pi / count
    vertices = complex_to_points(rng.uniform(0.1, 0.6, count) * np.exp(1j * angles))[:: rng.choice([-1, 1])]
    return get_footprint(parse_vertices(vertices.tolist()))


@settings(max_examples=30)
@given(st.integers(0, 10**6))
def test_signed_distances_match_dense_sampling(seed):
    rng = np.random.default_rng(seed)
    footprint, points = make_random_footprint(rng), rng.uniform(-1, 1, (100, 2))
    signs = np.where(Path(footprint.vertices).contains_points(points), -1, 1)
    expected = signs * cdist(points, footprint.sample_outline(0.002)).min(axis=1)
    assert footprint.compute_distances(points) == pytest.approx(expected, abs=0.0011)


@settings(max_examples=30)
@given(st.integers(0, 10**6))
def test_collision_times_are_never_later_than_those_of_small_steps(seed):
    rng = np.random.default_rng(seed)
    footprint, points = make_random_footprint(rng), rng.uniform(-1.2, 1.2, (60, 2))
    points = points[footprint.compute_distances(points) > 0.04]
    speed, turn, times = rng.choice([0, rng.uniform(-1, 1)]), rng.uniform(0.05, 2), np.linspace(0, 1.5, 600)
    rotations = np.exp(1j * turn * times)[:, None]
    local = (points_to_complex(points) - speed * (rotations - 1) / (1j * turn)) / rotations
    distances = footprint.compute_distances(complex_to_points(local.ravel())).reshape(local.shape)
    earliest, latest = (np.where(distances < margin, times[:, None], np.inf).min(axis=0) for margin in (0.036, 0.027))
    actual = footprint.compute_collision_times(points, speed, turn, 1.5, 0.03)
    assert (earliest - 0.005 <= actual).all() and (actual <= latest).all()


def test_nav2_string_and_closed_ring_give_the_same_vertices():
    vertices = [[0.2, 0.1], [0.2, -0.1], [-0.2, 0.0]]
    assert parse_vertices(str(vertices)) == parse_vertices([*vertices, vertices[0]]) == tuple(map(tuple, vertices))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ([[0.2, 0.2], [-0.2, -0.2], [0.2, -0.2], [-0.2, 0.2]], "crosses itself"),
        ([[0.2, 0], [0, 0], [-0.2, 0]], "crosses itself"),
        ([[0.2, 0.2], [-0.2, -0.2]], "2 distinct points"),
        ([[1, 1], [1.2, 1], [1, 1.2]], "does not contain the origin"),
        ([[25, 20], [-25, 20], [0, -20]], "the limit is 2"),
        ("[[0.2, 0.1], [0.2", "must be a list"),
    ],
)
def test_invalid_footprint_names_the_cause(content, cause):
    with pytest.raises(ValueError, match=cause):
        parse_vertices(content)
