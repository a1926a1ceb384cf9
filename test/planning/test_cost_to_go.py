import math

import numpy as np
import pytest

from jaql_nav.common.geometry import complex_to_points
from jaql_nav.planning.route import build_route, trace_route


def compute_subgoal(route, x=0.0, y=0.0):
    route.compute_subgoal(x, y)
    return complex(route.subgoal_x, route.subgoal_y)


@pytest.mark.parametrize("rotation", [1, 1j, np.exp(2j)])
def test_shortest_path_passes_the_nearer_end_of_a_wall(rotation):
    wall, goal = 2 + 1j * np.arange(-3, 1.01, 0.05), complex(rotation * 4)
    route = build_route(complex_to_points(rotation * wall), np.array([goal.real, goal.imag]), radius=0.2)
    subgoal = compute_subgoal(route) / rotation
    assert abs(subgoal) == pytest.approx(2 * abs(2 + 1.3j), rel=0.08)
    assert np.angle(subgoal) == pytest.approx(math.atan2(1.3, 2), abs=0.15)


def test_unobstructed_subgoal_is_the_goal():
    route = build_route(np.array([(1.0, 2.0)]), np.array([40.0, 0.0]), radius=0.2)
    assert compute_subgoal(route, 0.3, 0.2) == pytest.approx(39.7 - 0.2j)


def test_subgoal_follows_the_robots_pose():
    route = build_route(np.empty((0, 2)), np.array([3.0, 0.0]), radius=0.2)
    route.set_robot_pose(1.0, 0.0, math.pi / 2)
    assert compute_subgoal(route) == pytest.approx(-2j)


@pytest.mark.parametrize("rotation", np.exp(1j * np.arange(0, 6, 0.7)))
def test_route_passes_through_a_doorway_and_not_through_its_thin_wall(rotation):
    offsets = np.arange(-6, 6, 0.03)
    wall, goal = 2 + 1j * offsets[np.abs(offsets - 1.5) > 0.23], complex(rotation * 4)
    route = build_route(complex_to_points(rotation * wall), np.array([goal.real, goal.imag]), radius=0.15)
    path = trace_route(route, 0.1, 40) / rotation
    assert path[np.abs(path.real - 2).argmin()].imag == pytest.approx(1.5, abs=0.15)
