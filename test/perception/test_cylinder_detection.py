"""Cylinders are detected at their true positions, and walls are not detected as cylinders."""

import math

import numpy as np
import pytest

from jaql_nav.perception.cylinder_detection import detect_cylinders
from jaql_nav.perception.scan import ProcessedScan
from jaql_nav.profile import LaserConfig
from jaql_nav.sim.hardware import Lidar
from jaql_nav.sim.laser import simulate_scan

POST_RADIUS = 0.0381  # metres
ROOM = [(-2, -2, 4, -2), (4, -2, 4, 2), (4, 2, -2, 2), (-2, 2, -2, -2)]
DRIVERS = {
    "LDS-01": {"beams": 360, "first": 0.0, "reach": 3.5, "missing": 0.0},
    "LDS-02": {"beams": 247, "first": 0.03, "limits": (0.0, 100.0), "missing": math.nan},
    "Slamtec": {"beams": 1080},
    "LD19, both ends": {"beams": 455, "first": 0.0, "view": math.tau - 1e-9, "missing": math.nan},
    "Gazebo, 0 to 6.28": {"beams": 360, "first": 0.0, "view": 6.28},
    "Hokuyo": {"beams": 726, "first": -2.356, "view": 4.45, "missing": 0.007, "limits": (0.02, 5.6), "reach": 5.6},
    "clockwise": {"beams": 811, "first": 2.356, "view": -4.712},
}


def detect_in_scene(posts=(), walls=(), mount=None, seed=0, **lidar_options):
    """Scan from the origin. `posts` are (x, y) or (x, y, radius), and `walls` are (x1, y1, x2, y2)."""
    mount = mount or LaserConfig(min_range=0.12)
    discs = np.array([(*post, POST_RADIUS)[:3] for post in posts]).reshape(-1, 3)
    lidar = Lidar(**{"drop_out": 0.0, **lidar_options})
    scan = simulate_scan((0, 0, 0), discs, np.reshape(walls, (-1, 4)), mount, lidar, np.random.default_rng(seed))
    return detect_cylinders(ProcessedScan(scan, mount))


def assert_positions(cylinders, expected_positions, tolerance=0.03):
    assert len(cylinders) == len(expected_positions)
    for position in expected_positions:
        assert np.hypot(*(cylinders[:, :2] - position[:2]).T).min() < tolerance


@pytest.mark.parametrize("walls", [[], ROOM], ids=["open", "room"])
@pytest.mark.parametrize("driver", DRIVERS)
def test_every_driver_gives_the_same_cylinders(driver, walls):
    posts = [(1.0, 0.0), (0.7, 0.9), (0.3, -1.2)]
    assert_positions(detect_in_scene(posts, walls, **DRIVERS[driver]), posts)


@pytest.mark.parametrize("beams", [200, 246, 248, 459, 460, 461])
def test_a_post_is_detected_at_the_same_position_for_any_beam_count(beams):
    assert_positions(detect_in_scene([(0.8, 0.5)], ROOM, beams=beams), [(0.8, 0.5)])


@pytest.mark.parametrize("upside_down", [False, True])
@pytest.mark.parametrize("yaw", [0, math.pi / 2, math.pi])
@pytest.mark.parametrize("first", [0.0, -math.pi])
def test_the_mount_does_not_change_the_detected_position(first, yaw, upside_down):
    mount = LaserConfig(x=-0.04, y=0.1, yaw=yaw, upside_down=upside_down)
    assert_positions(detect_in_scene([(1.0, 0.4)], ROOM, mount, first=first), [(1.0, 0.4)])


@pytest.mark.parametrize("walls", [[], ROOM], ids=["open", "room"])
@pytest.mark.parametrize("view", [math.tau, math.tau - 1e-9], ids=["endpoint excluded", "endpoint included"])
@pytest.mark.parametrize("y", [-0.03, 0.0, 0.02])
def test_a_post_across_the_first_and_last_beams_is_one_cylinder(y, view, walls):
    assert_positions(detect_in_scene([(-1.0, y)], walls, beams=720, view=view), [(-1.0, y)])


@pytest.mark.parametrize("distance", [1.0, 2.0, 2.9])
def test_one_to_three_beams_give_a_centre_that_is_not_biased_towards_the_laser(distance):
    bearings = np.linspace(0.1, 0.3, 40)
    results = [
        detect_in_scene([(distance * math.cos(bearing), distance * math.sin(bearing))], beams=247, noise=0.0)
        for bearing in bearings
    ]
    assert [len(result) for result in results] == [1] * len(bearings)
    x, y, radius = np.concatenate(results).T
    assert np.hypot(x, y).mean() == pytest.approx(distance, abs=0.005)
    assert radius.mean() == pytest.approx(POST_RADIUS, abs=0.005)


@pytest.mark.parametrize("post", [(0.25, 0.0, POST_RADIUS), (0.6, 0.2, 0.1), (2.0, 0.0, 0.2)])
def test_the_radius_of_a_near_or_wide_cylinder_is_estimated(post):
    assert detect_in_scene([post], ROOM, beams=720) == pytest.approx(np.array([post]), abs=0.015)


def test_a_partly_occluded_post_is_detected():
    assert_positions(detect_in_scene([(1.0, 0.0), (1.5, 0.07)], ROOM, beams=1080), [(1.0, 0.0), (1.5, 0.07)])


def test_two_adjacent_posts_are_not_a_wall():
    assert_positions(detect_in_scene([(3.0, 0.25), (3.0, -0.25)]), [(3.0, 0.25), (3.0, -0.25)], tolerance=0.04)


@pytest.mark.parametrize("drop_out", [0.05, 0.2, 0.4])
def test_a_wall_with_dropouts_has_no_cylinders(drop_out):
    counts = [
        len(detect_in_scene(walls=[(1.5, -3, 1.5, 3)], seed=seed, drop_out=drop_out, missing=0.0)) for seed in range(50)
    ]
    assert sum(counts) == 0


@pytest.mark.parametrize("driver", DRIVERS)
def test_corridor_walls_at_a_grazing_angle_have_no_cylinders(driver):
    assert len(detect_in_scene(walls=[(-9, 0.4, 9, 0.4), (-9, -0.7, 9, -0.7)], **DRIVERS[driver])) == 0


def test_wall_fragments_between_occlusions_are_not_cylinders():
    posts = [(1.0, 0.08), (1.0, -0.08)]
    assert_positions(detect_in_scene(posts, [(2.0, -2.0, 2.0, 0.36)], beams=720), posts)


def test_a_wall_barely_within_range_max_is_not_a_cylinder():
    assert len(detect_in_scene(walls=[(3.498, -3, 3.498, 3)], reach=3.5, noise=0.0)) == 0
