"""Scene changes in one running Gazebo, with a robot whose laser is rotated and upside down."""

import json
import os
import signal
import subprocess
import threading

import numpy as np
import pytest

from jaql_nav.common.geometry import to_world
from jaql_nav.gazebo.world import world_sdf
from jaql_nav.perception.scan import ProcessedScan
from jaql_nav.profile import load_profile
from jaql_nav.ros.common import topics
from jaql_nav.ros.common.messages import parse_scan
from jaql_nav.sim.world import draw_scene
from test.support.ros_simulation import FAST_PROFILE, SimulationHarness


@pytest.fixture(scope="module")
def simulation(tmp_path_factory):
    directory = tmp_path_factory.mktemp("scenes")
    profile_path = directory / "robot.yaml"
    profile_path.write_text(FAST_PROFILE.replace("yaw: 0.0", "yaw: 1.0, upside_down: true"))
    with SimulationHarness(directory) as simulation:
        simulation.profile, simulation.scans, simulation.bumper_states = load_profile(profile_path), [], []
        simulation.create_subscription(topics.SCAN, simulation.scans.append)
        simulation.create_subscription(topics.BUMPER, lambda message: simulation.bumper_states.append(message.data))
        simulation.start_simulation("gazebo", robot=profile_path, trainer=False, real_time_factor=3)
        simulation.wait_for_goal()
        yield simulation


def assert_scan_matches_scene(simulation, scene):
    scan = ProcessedScan(parse_scan(simulation.scans[-1]), simulation.profile.laser)
    points = to_world(simulation.true_pose, scan.points)
    assert len(points) >= 3
    assert np.percentile([abs(scene.compute_clearance(tuple(point))) for point in points], 95) < 0.04


def test_fifty_consecutive_scenes_have_the_expected_goal_and_scan(simulation):
    initial_odometry = simulation.odometry[simulation.t]
    simulation.set_scene_parameters("post", (5, 0))
    for index in range(50):
        goal, scene = simulation.load_next_scene(), draw_scene("post", simulation.profile, (5, index))
        assert simulation.true_pose == pytest.approx(scene.start, abs=0.01)
        assert goal == pytest.approx(scene.goal, abs=0.02)
        assert_scan_matches_scene(simulation, scene)
    assert simulation.odometry[simulation.t] == pytest.approx(initial_odometry, abs=0.01)


def test_walls_and_any_number_of_cylinders_are_created_and_removed(simulation):
    cylinders = [[3 + 2 * np.cos(angle), 2 + 2 * np.sin(angle), 0.075] for angle in np.arange(0, 6.2, 0.08)]
    scene_path = simulation.directory / "ring.json"
    scene_path.write_text(json.dumps({"name": '<"ring">', "start": [3, 2, 1], "goal": [4, 2], "posts": cylinders}))
    for index, world in enumerate(["room", "room", str(scene_path), "clutter", "post"]):
        simulation.set_scene_parameters(world, (index,))
        scene = draw_scene(world, simulation.profile, (index,))
        assert simulation.load_next_scene() == pytest.approx(scene.goal, abs=0.02)
        assert_scan_matches_scene(simulation, scene)


def test_service_call_is_retried_after_a_timeout(simulation):
    simulation.set_scene_parameters("room", (9,))
    server_pid, scene = simulation.find_process_id("gz sim"), draw_scene("room", simulation.profile, (9,))
    os.kill(server_pid, signal.SIGSTOP)
    threading.Timer(3.0, os.kill, (server_pid, signal.SIGCONT)).start()
    assert simulation.load_next_scene() == pytest.approx(scene.goal, abs=0.02)
    assert_scan_matches_scene(simulation, scene)


def test_bumper_reports_a_contact_only_while_it_lasts(simulation):
    simulation.set_scene_parameters("open")
    simulation.load_next_scene()
    assert simulation.bumper_states and not any(simulation.bumper_states)
    # A scene's walls have no thickness, but Gazebo's do. So this one passes the clearance check, and is in contact.
    scene_path = simulation.directory / "wall.yaml"
    scene_path.write_text("{start: [0, 0, 0], goal: [-2, 0], walls: [[0.151, -1, 0.151, 1]]}")
    simulation.set_scene_parameters(scene_path)
    assert simulation.call_service("move_posts").success
    simulation.wait_until(lambda: any(simulation.bumper_states), "the bumper")
    simulation.set_scene_parameters("open", (1,))
    simulation.load_next_scene()
    assert not simulation.bumper_states[-1]


def test_scene_with_pedestrians_is_rejected(simulation):
    simulation.set_scene_parameters("people")
    response = simulation.call_service("new_scene")
    assert not response.success and "walkers" in response.message


@pytest.mark.parametrize("simulator", ["gazebo", "classic"])
def test_world_is_valid_sdf(simulator, tmp_path):
    profile, world_path = load_profile("jackal"), tmp_path / "room.sdf"
    world_path.write_text(world_sdf(profile, draw_scene("room", profile, (0,)), simulator))
    result = subprocess.run(["gz", "sdf", "--check", world_path], capture_output=True, text=True)
    assert "Valid." in result.stdout and "Non-unique" not in result.stderr, result.stderr
