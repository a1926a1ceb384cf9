"""Faulty lasers and odometry, through the Python API and verified by the simulator's ground truth."""

import math
from collections import deque
from dataclasses import replace

import numpy as np
import pytest

from jaql_nav import Navigator
from jaql_nav.common.enums import FilterReason
from jaql_nav.profile import load_profile
from jaql_nav.sim.hardware import Lidar
from jaql_nav.sim.robot import SimulatedRobot
from test.support.collision_monitor import build_scene
from test.support.profiles import load_constant_speed_profile
from test.support.training import train_navigator

ROOM_WALLS = [[-2, -2, 4, -2], [4, -2, 4, 2], [4, 2, -2, 2], [-2, 2, -2, -2]]
CORRIDOR_WALLS = [[-50, -0.7, 50, -0.7], [-50, 0.7, 50, 0.7]]
POST = [1.5, 0.0, 0.038]
FORWARD = (1.0, 0.0)


def start_robot(navigator, posts=(), walls=(), lidar=None, seed=0, goal=(3.0, 0.0)):
    scene = replace(build_scene(posts, walls), goal=goal)
    return SimulatedRobot(navigator.profile, scene, np.random.default_rng(seed), lidar=lidar)


def run_episode(navigator, robot, get_scan=SimulatedRobot.scan, mode="teach", stick=FORWARD):
    """In `teach`, `stick` is held."""
    navigator.begin(mode, robot.goal)
    steps = []
    while not steps or steps[-1].outcome is None:
        steps.append(navigator.step(robot.t, robot.odometry, get_scan(robot), stick if mode == "teach" else None))
        robot.advance(steps[-1][:2], navigator.profile.control_period)
    robot.advance((0, 0), 1.5)
    navigator.episode.discard()
    return steps


def make_blank_scan_source(start_time, value):
    def get_scan(robot):
        scan = robot.scan()
        return replace(scan, ranges=np.full(len(scan.ranges), value)) if robot.t > start_time else scan

    return get_scan


@pytest.fixture
def navigator(request, tmp_path):
    with Navigator(getattr(request, "param", "turtlebot4"), tmp_path / "model") as navigator:
        yield navigator


def get_cruise_stick(profile):
    """Straight ahead at the profile's `speed`."""
    return profile.speed / profile.speed_limit, 0.0


@pytest.fixture(scope="module")
def trained_navigator(request, tmp_path_factory):
    robot = getattr(request, "param", load_constant_speed_profile("rosbot"))
    with Navigator(robot, tmp_path_factory.mktemp("trained") / "model") as navigator:
        train_navigator(navigator)
        yield navigator


@pytest.mark.parametrize("navigator", ["burger", "waffle", "jackal"], indirect=True)
@pytest.mark.parametrize("walls", [(), ROOM_WALLS], ids=["open", "room"])
@pytest.mark.parametrize("value", [0.0, math.nan, math.inf])
def test_blank_laser_ends_the_episode_without_contact(navigator, walls, value):
    robot = start_robot(navigator, POST, walls)
    steps = run_episode(navigator, robot, make_blank_scan_source(0.5, value))
    assert steps[-1] == (0, 0, "no_scan", FilterReason.BLANK_LASER)
    assert not robot.contacts


def test_blank_laser_is_detected_on_the_approach_to_a_distant_post(navigator):
    robot = start_robot(navigator, [[3.0, 0.0, 0.038], [0.0, 5.0, 0.038]], lidar=Lidar(360), goal=(5.0, 0.0))
    assert run_episode(navigator, robot, make_blank_scan_source(0.3, math.inf))[-1].outcome == "no_scan"
    assert not robot.contacts


@pytest.mark.parametrize(("walls", "value"), [(ROOM_WALLS, math.inf), ((), 0.0), ((), math.inf)])
def test_laser_that_goes_blank_in_motion_also_stops_the_next_episode(navigator, walls, value):
    robot, get_scan = start_robot(navigator, POST, walls), make_blank_scan_source(0.5, value)
    run_episode(navigator, robot, get_scan)
    assert not any(step.speed for step in run_episode(navigator, robot, get_scan))


@pytest.mark.parametrize("missing", [0.0, math.nan, math.inf])
def test_empty_floor_is_drivable(navigator, missing):
    steps = run_episode(navigator, start_robot(navigator, lidar=Lidar(missing=missing)))
    assert steps[-1].outcome == "goal" and not any(step.reason for step in steps)


@pytest.mark.parametrize("navigator", ["burger", "jackal"], indirect=True)
def test_post_that_leaves_the_view_is_not_a_blank_laser(navigator):
    robot = start_robot(navigator, [0.3, 0.6, 0.1], goal=(10.0, 0.0))
    assert not any(step.reason for step in run_episode(navigator, robot))


@pytest.mark.parametrize("navigator", ["burger", "jackal"], indirect=True)
@pytest.mark.parametrize("walls", [(), ROOM_WALLS, CORRIDOR_WALLS], ids=["open", "room", "corridor"])
def test_frozen_laser_ends_this_episode_and_the_next(navigator, walls):
    robot, scans = start_robot(navigator, POST, walls), []

    def get_scan(robot):
        scans.append(robot.scan() if robot.t < 0.5 else scans[-1])
        return replace(scans[-1], stamp=robot.t)

    assert run_episode(navigator, robot, get_scan)[-1] == (0, 0, "no_scan", FilterReason.FROZEN_LASER)
    assert not any(step.speed for step in run_episode(navigator, robot, get_scan))
    assert not robot.contacts


def test_noiseless_laser_in_a_featureless_corridor_is_not_frozen(navigator):
    robot = start_robot(navigator, walls=CORRIDOR_WALLS, lidar=Lidar(noise=0, drop_out=0))
    scan = robot.scan()
    assert run_episode(navigator, robot, lambda _: scan)[-1].outcome == "goal"


def test_one_remaining_return_does_not_hide_a_blank_laser(navigator):
    def get_scan(robot):
        scan = robot.scan()
        scan.ranges[1 : None if robot.t > 0.5 else 1] = 0.0
        return scan

    assert run_episode(navigator, start_robot(navigator, POST, ROOM_WALLS), get_scan)[-1].outcome == "no_scan"


@pytest.mark.parametrize("navigator", ["jackal"], indirect=True)
@pytest.mark.parametrize(("value", "start_time"), [(0.17, 1.0), (-math.inf, 1.0), (-math.inf, 0.0)])
def test_new_or_too_close_return_inside_the_radius_is_an_obstacle(navigator, value, start_time):
    def get_scan(robot):
        scan = robot.scan()
        scan.ranges[500 : 580 if robot.t >= start_time else 500] = value
        return scan

    robot = start_robot(navigator, walls=ROOM_WALLS)
    assert run_episode(navigator, robot, get_scan, stick=get_cruise_stick(navigator.profile))[-1].outcome == "blocked"


def test_slow_noiseless_laser_is_not_frozen(navigator):
    robot, scans = start_robot(navigator, walls=ROOM_WALLS, lidar=Lidar(noise=0, drop_out=0)), []

    def get_scan(robot):
        scans.append(scans[-1] if len(scans) % 3 else robot.scan())
        return scans[-1]

    steps = run_episode(navigator, robot, get_scan)
    assert steps[-1].outcome == "goal" and not any(step.reason for step in steps)


@pytest.mark.parametrize(("latency_periods", "expected"), [(3, "blocked"), (8, "no_scan")])
def test_late_scan_is_aligned_until_it_is_too_old(navigator, latency_periods, expected):
    robot, scans = start_robot(navigator, POST), deque(maxlen=latency_periods + 1)

    def get_scan(robot):
        scans.append(replace(robot.scan(), stamp=robot.t))
        return scans[0]

    assert run_episode(navigator, robot, get_scan)[-1].outcome == expected
    assert not robot.contacts


def add_speckle(ranges, rng):
    ranges[rng.choice(len(ranges), len(ranges) // 100)] = rng.uniform(0.2, 0.6, len(ranges) // 100)


def add_reflection(ranges, rng):
    ranges[(index := rng.integers(len(ranges) - 1)) : index + 2] = rng.uniform(0.2, 0.6)


def add_self_hits(ranges, rng):
    ranges[:25] = ranges[-25:] = 0.14  # inside the footprint


@pytest.mark.parametrize("navigator", ["jackal"], indirect=True)
@pytest.mark.parametrize("corrupt", [add_speckle, add_reflection, add_self_hits])
@pytest.mark.parametrize(("leg", "expected"), [((), "goal"), ([1.5, 0.02, 0.004], "blocked")], ids=["free", "thin leg"])
def test_false_returns_are_ignored_and_a_thin_leg_is_not(navigator, corrupt, leg, expected):
    robot, rng = start_robot(navigator, leg, ROOM_WALLS, Lidar(720, first=0.7)), np.random.default_rng(1)

    def get_scan(robot):
        scan = robot.scan()
        corrupt(scan.ranges, rng)
        return scan

    assert run_episode(navigator, robot, get_scan)[-1].outcome == expected
    assert not robot.contacts and robot.pose[0] > 1


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("is_removed", [True, False])
@pytest.mark.parametrize(
    "trained_navigator",
    [load_constant_speed_profile("rosbot"), "rosbot"],
    ids=["constant speed", "learned speed"],
    indirect=True,
    scope="module",
)
def test_obstacle_that_stopped_the_robot_blocks_it_only_while_present(trained_navigator, seed, is_removed):
    robot = start_robot(trained_navigator, [0.8, 0.04 * seed, 0.038], seed=seed, goal=(2.0, 0.0))
    assert run_episode(trained_navigator, robot)[-1].outcome == "blocked"
    if is_removed:
        robot.scene = replace(robot.scene, posts=np.empty((0, 3)))
    outcome = run_episode(trained_navigator, robot, mode=("drive", "practise")[seed % 2])[-1].outcome
    assert outcome == "goal" or not is_removed
    assert not robot.contacts


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("is_removed", [True, False])
@pytest.mark.parametrize("walls", [(), ROOM_WALLS], ids=["open", "room"])
def test_robot_gets_free_of_an_obstacle_inside_its_blind_zone(trained_navigator, walls, seed, is_removed):
    robot = start_robot(trained_navigator, walls=walls, seed=seed, goal=(2.0, 0.0))

    def get_scan(robot):
        if robot.t > 1.5 and not len(robot.scene.posts):
            robot.scene = replace(robot.scene, posts=np.array([[robot.pose[0] + 0.29, 0.01 * seed, 0.038]]))
        return robot.scan()

    assert run_episode(trained_navigator, robot, get_scan)[-1].outcome == "blocked"
    assert robot.scene.compute_clearance(robot.pose[:2]) < 0.22  # the edge of the blind zone
    if is_removed:
        robot.scene = replace(robot.scene, posts=np.empty((0, 3)))
    is_observable = bool(walls) and is_removed  # its shadow on the walls disappears, so even the stick may drive on
    assert run_episode(trained_navigator, robot, mode="teach" if is_observable else "drive")[-1].outcome == "goal"
    assert not robot.contacts


@pytest.mark.parametrize("seed", range(8))
def test_odometry_noise_is_not_an_override(tmp_path, seed):
    rng, profile = np.random.default_rng(seed), replace(load_constant_speed_profile("turtlebot4"), max_speed=0.3)
    with Navigator(profile, tmp_path / "model") as navigator:
        navigator.begin("teach", (50.0, 0.0))
        robot = start_robot(navigator, seed=seed)
        for index in range(200):
            pose = np.add(robot.odometry, rng.normal(0, 0.005, 3))
            step = navigator.step(robot.t, pose, robot.scan(), (index // 20 % 2, 0.0))
            robot.advance(step[:2], profile.control_period)
        assert step.outcome is None
        navigator.episode.discard()


@pytest.mark.parametrize("is_removed", [True, False])
@pytest.mark.parametrize("walls", [(), ROOM_WALLS], ids=["open", "room"])
@pytest.mark.parametrize(
    "trained_navigator",
    ["burger", "rosbot", replace(load_profile("burger"), max_reverse_speed=None)],
    ids=["burger", "rosbot", "no reverse"],
    indirect=True,
    scope="module",
)
def test_robot_with_max_speed_escapes_an_obstacle_inside_its_blind_zone(trained_navigator, walls, is_removed):
    profile, robot = trained_navigator.profile, start_robot(trained_navigator, walls=walls, goal=(2.0, 0.0))
    blind_zone_edge, post_radius = profile.laser.x + profile.laser.min_range, 0.038

    def get_scan(robot):
        if robot.t > 1.5 and not len(robot.scene.posts):
            x = robot.pose[0] + blind_zone_edge + post_radius + 0.13 * profile.speed
            robot.scene = replace(robot.scene, posts=np.array([[x, 0.0, post_radius]]))
        return robot.scan()

    assert run_episode(trained_navigator, robot, get_scan, stick=get_cruise_stick(profile))[-1].outcome == "blocked"
    assert robot.scene.compute_clearance(robot.pose[:2]) < blind_zone_edge
    if is_removed:
        robot.scene = replace(robot.scene, posts=np.empty((0, 3)))
    start_time = robot.t
    assert run_episode(trained_navigator, robot, mode="drive")[-1].outcome == "goal"
    assert not robot.contacts and robot.t - start_time < 25
