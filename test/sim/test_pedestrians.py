from dataclasses import replace

import numpy as np
import pytest

from jaql_nav.common.geometry import ZERO_VELOCITY
from test.support.ideal_robot import EMPTY_SCENE, make_ideal_robot


@pytest.mark.parametrize("route", [(-3, 0, 3, 0), (-3, 0.1, 3, -0.2), (0, 2, 0, 0.1), (2, 2, -0.3, -0.3)])
def test_pedestrian_passes_a_stationary_robot_closely_without_contact(route):
    robot = make_ideal_robot(replace(EMPTY_SCENE, walkers=np.array([route], dtype=float)))
    positions = []
    for _ in range(300):
        robot.advance(ZERO_VELOCITY, 0.05)
        positions.append(robot.pedestrians.discs[0, :2])
    assert not robot.contacts
    assert np.hypot(*np.transpose(positions)).min() < 0.7
    assert np.median(np.hypot(*np.diff(positions, axis=0).T)) == pytest.approx(0.05)


@pytest.mark.parametrize("is_approaching", [True, False])
def test_contact_with_a_crossing_pedestrian_records_whether_the_robot_was_approaching(is_approaching):
    robot = make_ideal_robot(replace(EMPTY_SCENE, walkers=np.array([[1.2, -2.4, 1.2, 3]])))
    robot.advance((0.5, 0.0), 2)
    robot.advance((0.5 if is_approaching else 0.0, 0.0), 1)
    assert robot.contacts[0].is_pedestrian
    assert robot.contacts[0].is_approaching == is_approaching
