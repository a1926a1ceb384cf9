"""The check of a rendered scan against the scene."""

import math

import numpy as np

from jaql_nav.gazebo.laser import diagnose_scan
from jaql_nav.perception.scan import ProcessedScan, Scan
from jaql_nav.profile import load_profile
from jaql_nav.sim.hardware import Lidar
from jaql_nav.sim.robot import SimulatedRobot
from jaql_nav.sim.world import draw_scene

BURGER = load_profile("burger")


def diagnose_ranges(ranges, scene):
    scan = ProcessedScan(Scan(ranges, -math.pi, math.tau / 720, 0.16, 8), BURGER.laser)
    return diagnose_scan(scan, scene.start, scene)


def test_scan_that_contradicts_the_scene_is_diagnosed():
    scene = draw_scene("room", BURGER, [0])
    ranges = SimulatedRobot(BURGER, scene, np.random.default_rng(0), lidar=Lidar(720)).scan().ranges
    assert diagnose_ranges(ranges, scene) is None
    assert diagnose_ranges(np.full(720, np.inf), draw_scene("open", BURGER, [0])) is None
    assert "right world" in diagnose_ranges(ranges, draw_scene("post", BURGER, [0]))
    assert "renders nothing" in diagnose_ranges(np.full(720, np.inf), scene)
    assert "render engine" in diagnose_ranges(np.full(720, 0.16), scene)
