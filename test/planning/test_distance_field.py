import numpy as np
import pytest
from scipy.spatial.distance import cdist

from jaql_nav.planning.distance_field import DistanceField


@pytest.mark.parametrize("point_count", [1, 40, 3000])
def test_distances_match_brute_force(point_count):
    rng = np.random.default_rng(point_count)
    points, positions = rng.uniform(-1, 1, (point_count, 2)), rng.uniform(-1, 1, (300, 2))
    field = DistanceField(points, np.array([-1.0, -1.0]), 0.02, (101, 101))
    errors = field.compute_distances(positions) - cdist(positions, points).min(axis=1)
    assert -1e-12 <= errors.min() <= errors.max() < 0.03


def test_points_and_positions_outside_the_grid_are_safe():
    field = DistanceField(np.array([(5.0, 5.0), (-5.0, 0.0)]), np.zeros(2), 0.1, (4, 7))
    assert field.compute_distances(np.array([(0.1, 0.1), (-50.0, 70.0)])).min() > 100
