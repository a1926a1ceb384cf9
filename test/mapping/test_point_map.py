"""Marking and clearing in the local point map."""

import math

import numpy as np
import pytest

from jaql_nav.mapping.point_map import LocalPointMap
from jaql_nav.perception.pose_buffer import StampedPose
from jaql_nav.perception.scan import ProcessedScan
from jaql_nav.profile import LaserConfig
from jaql_nav.sim.hardware import Lidar
from jaql_nav.sim.laser import simulate_scan

ORIGIN = (0, 0, 0)
CYLINDER, OCCLUDER = (2.0, 0.0, 0.1), (1.0, 0.0, 0.3)  # x, y, radius


def is_cylinder_retained(*observations):
    """Whether CYLINDER is in the map after one scan of it, and then a scan of each (pose, discs) of `observations`."""
    point_map, rng = LocalPointMap(resolution=0.05, time_to_live=0.5), np.random.default_rng(0)
    lidar = Lidar(first=-math.pi / 2, view=math.pi, drop_out=0)
    for index, (pose, discs) in enumerate([(ORIGIN, [CYLINDER]), *observations]):
        scan = simulate_scan(pose, np.reshape(discs, (-1, 3)), np.empty((0, 4)), LaserConfig(), lidar, rng)
        point_map.update(ProcessedScan(scan, LaserConfig()), StampedPose(0.2 * index, pose), radius=5, is_moving=False)
    return (np.hypot(*(point_map.get_points_in_base_frame(ORIGIN) - CYLINDER[:2]).T) < 0.13).any()


@pytest.mark.parametrize(
    "observation", [((0, 0, 3), [CYLINDER]), (ORIGIN, [CYLINDER, OCCLUDER])], ids=["behind the robot", "occluded"]
)
def test_unobservable_points_are_retained(observation):
    assert is_cylinder_retained(*[observation] * 20)


def test_beam_that_returns_from_behind_a_point_clears_it_at_once():
    assert not is_cylinder_retained((ORIGIN, [(4.0, 0.0, 1.0)]))


def test_beams_without_a_return_clear_a_point_only_after_its_time_to_live():
    assert is_cylinder_retained(*[(ORIGIN, [])] * 2)
    assert not is_cylinder_retained(*[(ORIGIN, [])] * 3)


def test_points_outside_the_radius_are_cleared():
    assert not is_cylinder_retained(((-4, 0, 3), []))


@pytest.mark.parametrize("lateral_offset", [0.02, 0.025, 0.03])
def test_the_end_of_a_wall_is_retained_at_a_grazing_angle(lateral_offset):
    point_map, rng, walls = (
        LocalPointMap(0.01, 1.2, is_conservative=True),
        np.random.default_rng(0),
        np.array([[0.4, 0, 2, 0]]),
    )
    for index, pose in enumerate([(0.4, 0.5, 0), *[(0, lateral_offset, 0)] * 20]):
        scan = simulate_scan(pose, np.empty((0, 3)), walls, LaserConfig(), Lidar(drop_out=0), rng)
        point_map.update(ProcessedScan(scan, LaserConfig()), StampedPose(0.2 * index, pose), radius=2, is_moving=False)
    assert point_map.get_points_in_base_frame(ORIGIN)[:, 0].min() < 0.42
