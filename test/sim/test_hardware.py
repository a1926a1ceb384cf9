from dataclasses import replace

import numpy as np

from jaql_nav.sim.hardware import Dynamics, Lidar, get_default_hardware
from test.support.ideal_robot import BURGER, EMPTY_SCENE, make_ideal_robot


def test_burger_scans_follow_the_conventions_of_its_driver():
    robot = make_ideal_robot(replace(EMPTY_SCENE, posts=np.array([[-0.18, 0, 0.04]])))  # inside the blind zone
    scans = [robot.scan() for _ in range(10)]
    assert len({len(scan.ranges) for scan in scans}) > 1
    assert all(np.isnan(scan.ranges).all() and scan.range_min == 0 for scan in scans)


def test_custom_profile_gets_the_default_hardware():
    assert get_default_hardware(replace(BURGER, laser=replace(BURGER.laser, x=0.1))) == (Dynamics(), Lidar())


def test_edited_copy_of_a_built_in_profile_keeps_its_hardware():
    assert get_default_hardware(replace(BURGER, radius=0.2)) == get_default_hardware(BURGER) != (Dynamics(), Lidar())
