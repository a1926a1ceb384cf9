"""The collision monitor, with policies that ignore obstacles."""

import math
from collections import deque
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jaql_nav.common.enums import FilterReason
from jaql_nav.common.geometry import ZERO_VELOCITY
from jaql_nav.common.velocity_limit import SAFETY_MARGIN
from jaql_nav.profile import LaserConfig, list_built_in_profiles
from jaql_nav.sim.hardware import Dynamics, Lidar, get_default_hardware
from jaql_nav.sim.robot import SimulatedRobot
from test.support.collision_monitor import CollisionMonitorHarness, build_scene
from test.support.profiles import load_constant_speed_profile

BURGER = load_constant_speed_profile("burger")


@pytest.mark.parametrize("name", list_built_in_profiles())
@pytest.mark.parametrize(
    "scene", [build_scene(posts=[1.2, 0.05, 0.038]), build_scene(walls=[1, -3, 1.6, 3])], ids=["post", "wall"]
)
def test_straight_command_is_stopped_near_the_obstacle(name, scene):
    harness = CollisionMonitorHarness(load_constant_speed_profile(name), scene)
    assert harness.hold_command(harness.profile.speed, 0, duration=18)[-1] == (ZERO_VELOCITY, FilterReason.STOPPED)
    assert not harness.robot.contacts
    laser = harness.profile.laser
    blind_depth = max(laser.x + laser.min_range - harness.profile.radius, 0)
    dead_band_distance = harness.robot.dynamics.speed_dead_band * harness.profile.stop_time
    assert blind_depth < harness.clearance < blind_depth + dead_band_distance + 0.09


@settings(max_examples=25)
@given(
    st.sampled_from(list_built_in_profiles()), st.sampled_from([1.0, 0.6, -1.0]), st.floats(0, 0.4), st.integers(0, 999)
)
def test_random_steering_causes_no_contact_and_keeps_its_curvature(name, gain, delay, seed):
    profile, rng = load_constant_speed_profile(name), np.random.default_rng(seed)
    ring = (profile.radius + 0.5) * np.exp(1j * np.linspace(0, math.tau, 12)[1:])
    harness = CollisionMonitorHarness(
        profile,
        build_scene([(position.real, position.imag, 0.038) for position in ring]),
        Dynamics(delay, turn_gain=gain),
        seed=seed,
    )
    for turn in rng.uniform(-1, 1, 14) * profile.max_turn_rate:
        for (speed, sent_turn), _ in harness.hold_command(profile.speed, turn, duration=0.6):
            assert 0 <= speed <= profile.speed
            assert sent_turn == pytest.approx(turn * speed / profile.speed)
    assert not harness.robot.contacts


@pytest.mark.parametrize("missing", [0.0, math.nan, math.inf, 2.0])
def test_post_in_the_blind_zone_is_retained(missing):
    profile = replace(BURGER, laser=LaserConfig(min_range=0.4))
    harness = CollisionMonitorHarness(profile, build_scene(posts=[0.6, 0.25, 0.038]), lidar=Lidar(missing=missing))
    harness.hold_command(profile.speed, 0, duration=4.2)
    harness.hold_command(0, 0.85, duration=2)
    assert harness.hold_command(profile.speed, 0, duration=5)[-1].reason == FilterReason.STOPPED
    assert 0 < harness.clearance < 0.08


@pytest.mark.parametrize("min_range", [0.16, 0.35])
def test_single_beam_obstacle_stops_the_robot(min_range):
    harness = CollisionMonitorHarness(
        replace(BURGER, laser=LaserConfig(min_range=min_range)), build_scene(posts=[0.7, 0.03, 0.005])
    )
    assert harness.hold_command(BURGER.speed, 0, duration=10)[-1].reason == FilterReason.STOPPED
    assert not harness.robot.contacts


@pytest.mark.parametrize("background", [build_scene(posts=[1.3, 0, 0.038]), build_scene(walls=[0, 0.45, 9, 0.45])])
def test_removed_obstacle_is_cleared_in_front_of_a_background(background):
    harness = CollisionMonitorHarness(BURGER, replace(background, posts=np.vstack([background.posts, [0.3, 0, 0.06]])))
    harness.hold_command(0, 0, duration=1)
    harness.robot.scene = background
    harness.hold_command(0, 0, duration=3)
    assert {reason for _, reason in harness.hold_command(BURGER.speed, 0, duration=4)} == {None}


@pytest.mark.parametrize(("name", "passes"), [("burger", True), ("waffle", False)])
def test_clearance_uses_the_profile_radius(name, passes):
    harness = CollisionMonitorHarness(
        load_constant_speed_profile(name), build_scene(walls=[0.6, 0.21, 1, 0.21, 0.6, -0.21, 1, -0.21])
    )
    harness.hold_command(harness.profile.speed, 0, duration=10)
    assert (harness.robot.pose[0] > 1) == passes
    assert not harness.robot.contacts


@pytest.mark.parametrize("escape", [(-0.1, 0.0), (0.0, 0.8), (0.0, -0.8)])
def test_rotation_and_reversing_are_allowed_inside_the_margin(escape):
    harness = CollisionMonitorHarness(
        replace(BURGER, laser=LaserConfig()), build_scene(posts=[BURGER.radius + 0.038 + SAFETY_MARGIN / 2, 0, 0.038])
    )
    assert harness.hold_command(BURGER.speed, 0, duration=1)[-1].reason == FilterReason.STOPPED
    assert {result.command for result in harness.hold_command(*escape, duration=2)} == {escape}


@pytest.mark.parametrize("speed", [0.0, -0.2])
def test_turn_while_braking_causes_no_contact(speed):
    profile = replace(load_constant_speed_profile("jackal"), max_speed=2.0)
    harness = CollisionMonitorHarness(profile, build_scene(walls=[6, 0.38, 30, 0.38]), Dynamics(lag=0.25))
    harness.hold_command(2.0, 0, duration=5)
    assert harness.robot.velocity.speed > 1.8
    harness.hold_command(speed, 1.5, duration=1.5)
    assert not harness.robot.contacts


@pytest.mark.parametrize(("name", "latency_periods"), [("burger", 1), ("turtlebot4", 1), ("rosbot", 2)])
def test_scan_latency_does_not_cause_yielding(name, latency_periods):
    harness = CollisionMonitorHarness(
        load_constant_speed_profile(name),
        build_scene([[1, 0.6, 0.04], [2, -0.6, 0.04]], [[-3, 1, 9, 1], [-3, -1, 9, -1]]),
    )
    queue, reasons = deque(maxlen=latency_periods + 1), []

    def delay_scan(scan):
        queue.append(scan)
        return queue[0]

    for side in [0.5] + [-1, 1] * 5:
        results = harness.hold_command(harness.profile.speed, side * harness.profile.max_turn_rate, 1, delay_scan)
        reasons += [reason for _, reason in results]
    assert FilterReason.YIELDING not in reasons


def test_reverse_command_is_filtered():
    harness = CollisionMonitorHarness(BURGER, build_scene(walls=[-0.6, -2, -0.6, 2]))
    assert harness.hold_command(-BURGER.speed, 0, duration=10)[-1].reason == FilterReason.STOPPED
    assert not harness.robot.contacts


@pytest.mark.parametrize("seed", range(3))
def test_post_entering_the_blind_zone_slowly_is_retained(seed):
    rosbot = load_constant_speed_profile("rosbot")
    harness = CollisionMonitorHarness(rosbot, build_scene(posts=[0.3, 0.185, 0.038]), seed=seed)
    assert harness.hold_command(0.025, 0, duration=14)[-1].reason == FilterReason.STOPPED
    assert harness.clearance > 0.005


def test_too_close_return_stops_the_robot_while_it_persists():
    def add_too_close_return(scan):
        return replace(scan, ranges=np.r_[-np.inf, scan.ranges[1:]])

    harness = CollisionMonitorHarness(BURGER, build_scene())
    harness.hold_command(BURGER.speed, 0, duration=2)
    assert harness.hold_command(BURGER.speed, 0, 1, add_too_close_return)[-1].reason == FilterReason.STOPPED
    assert harness.hold_command(BURGER.speed, 0, duration=1)[-1].reason is None


def test_biased_base_is_checked_along_its_measured_arc():
    harness = CollisionMonitorHarness(BURGER, build_scene(posts=[0.15, 0.45, 0.038]), Dynamics(bias=4.0))
    assert harness.hold_command(BURGER.speed, 0, duration=12)[-1].reason == FilterReason.STOPPED
    assert not harness.robot.contacts


def test_stop_time_grows_for_a_slow_base():
    profile = replace(load_constant_speed_profile("rosbot"), stop_time=0.2)
    harness = CollisionMonitorHarness(profile, build_scene(walls=[1.5, -2, 1.5, 2]), Dynamics(delay=0.9, lag=0.3))
    harness.hold_command(profile.speed, 0, duration=15)
    assert harness.monitor.stop_time == pytest.approx(1.7, abs=0.2)  # 1.2 s, with margins for jitter and latency
    assert not harness.robot.contacts


def test_robot_yields_to_a_pedestrian_and_resumes():
    harness = CollisionMonitorHarness(BURGER, build_scene(pedestrians=[5, 0.1, -20, 0.1]))
    reasons = [reason for _, reason in harness.hold_command(BURGER.speed, 0, duration=9)]
    assert (reasons[0], reasons[20], reasons[-1]) == (None, FilterReason.YIELDING, None)
    assert not harness.robot.contacts


def test_static_obstacles_do_not_cause_yielding_in_a_turn():
    rng = np.random.default_rng(0)
    posts = [
        (position.real, position.imag, 0.02)
        for position in rng.uniform(1.2, 2.5, 30) * np.exp(1j * rng.uniform(0, 7, 30))
    ]
    harness = CollisionMonitorHarness(
        load_constant_speed_profile("jackal"), build_scene(posts, walls=[-3, 2.6, 3, 2.6])
    )
    assert FilterReason.YIELDING not in [reason for _, reason in harness.hold_command(0.3, 1.5, duration=12)]


@pytest.mark.parametrize(
    ("requested", "expected"), [((3.0, 0.0), (0.15, 0)), ((0.15, -1.7), (0.075, -0.85)), ((math.nan, 0), ZERO_VELOCITY)]
)
def test_command_is_scaled_to_the_profile_limits(requested, expected):
    assert CollisionMonitorHarness(BURGER, build_scene()).hold_command(*requested, duration=0.2)[
        0
    ].command == pytest.approx(expected)


class RampingRobot(SimulatedRobot):
    """A base with an acceleration limit, whose commands arrive up to 0.2 s late."""

    acceleration, speed, command = 0.5, 0.0, (0.0, 0.0)

    def __init__(self, profile, scene, rng, *arguments):
        super().__init__(profile, scene, rng, *arguments)
        self.jitter_rng, self.queue = np.random.Generator(rng.bit_generator.jumped()), deque()

    def advance(self, command, duration):
        self.queue.append((self.t + self.jitter_rng.uniform(0, 0.2), command))
        for _ in range(4):
            while self.queue and self.queue[0][0] <= self.t:
                self.command = self.queue.popleft()[1]
            limit = self.acceleration * duration / 4
            self.speed += np.clip(self.command[0] - self.speed, -limit, limit)
            super().advance((self.speed, self.command[1]), duration / 4)


@pytest.mark.parametrize("is_stamped", [True, False])
@pytest.mark.parametrize("acceleration", [0.25, 0.5])
@pytest.mark.parametrize("distance", [0.6, 0.8, 1.0, 1.3, 2.5])
def test_slow_ramps_with_latency_and_jitter_cause_no_contact(is_stamped, acceleration, distance):
    scene, scans = build_scene(posts=[distance, 0.05, 0.038]), deque(maxlen=3)
    harness = CollisionMonitorHarness(
        load_constant_speed_profile("jackal"), scene, seed=round(10 * distance), robot_type=RampingRobot
    )
    harness.robot.acceleration = acceleration

    def delay_scan(scan):
        scans.append(replace(scan, stamp=harness.robot.t if is_stamped else None))
        return scans[0]

    harness.hold_command(0.5, 0, 10, delay_scan)
    assert not harness.robot.contacts and harness.clearance < 0.15


@pytest.mark.parametrize("name", ["burger", "rosbot", "jackal"])
@pytest.mark.parametrize("seed", range(5))
def test_ninety_percent_dropouts_cause_no_contact(name, seed):
    profile = load_constant_speed_profile(name)
    lidar = replace(get_default_hardware(profile)[1], drop_out=0.9)
    harness = CollisionMonitorHarness(profile, build_scene(posts=[1.2, 0.02 * seed, 0.038]), lidar=lidar, seed=seed)
    harness.hold_command(profile.speed, 0, duration=15)
    assert not harness.robot.contacts


@pytest.mark.parametrize("speed", [0.1, -0.1])
def test_pressed_bumper_allows_only_the_opposite_direction(speed):
    harness = CollisionMonitorHarness(BURGER, build_scene())
    harness.hold_command(speed, 0, duration=1)
    harness.monitor.update_bumper(True)
    assert set(harness.hold_command(speed, 0, duration=2)) == {(ZERO_VELOCITY, FilterReason.BUMPER)}
    assert harness.hold_command(-speed, 0, duration=1)[-1].reason is None
    for is_pressed in (False, True):  # the contact bounces
        harness.monitor.update_bumper(is_pressed)
    assert harness.hold_command(speed, 0, duration=1)[-1].reason == FilterReason.BUMPER
    harness.monitor.update_bumper(False)
    assert harness.hold_command(speed, 0, duration=1)[-1].reason is None
