"""Each Gazebo failure produces a message with the likely cause, and leaves no process running."""

import os
import re
import signal

import pytest

from jaql_nav.common.enums import EpisodeState
from jaql_nav.gazebo.world import world_sdf
from jaql_nav.profile import load_profile
from jaql_nav.ros.common import topics
from jaql_nav.sim.world import draw_scene
from test.support.ros_simulation import SimulationHarness


@pytest.fixture
def simulation(tmp_path):
    with SimulationHarness(tmp_path, record_poses=False) as simulation:
        yield simulation


def wait_for_failure_log(simulation, name="supervisor"):
    assert simulation.wait_for_exit(name) == 1
    log = simulation.read_log(name)
    assert "Traceback" not in log
    return log


def start_with_modified_world(simulation, removed_pattern, readiness_topic, scene_timeout=15.0):
    """Start Gazebo and the bridge, and then the simulator node once `readiness_topic` has a message."""
    profile = load_profile("burger")
    original_sdf = world_sdf(profile, draw_scene("post", profile, (0, 0)))
    modified_sdf, match_count = re.subn(removed_pattern, "", original_sdf, flags=re.DOTALL)
    assert match_count
    (simulation.directory / "world.sdf").write_text(modified_sdf)
    simulation.start_process("gazebo", ["gz", "sim", "-s", "-r", "--headless-rendering", "world.sdf"])
    simulation.start_nodes("gazebo_bridge")
    messages = []
    simulation.create_subscription(readiness_topic, messages.append)
    simulation.wait_until(lambda: messages, f"Gazebo's {readiness_topic.name}")
    simulation.start_nodes("gazebo_simulator", timeout=scene_timeout)


def start_first_episode(simulation):
    simulation.start_simulation("gazebo")
    simulation.wait_until(lambda: simulation.status and simulation.status.state == EpisodeState.RUNNING, "an episode")


def test_missing_gazebo_is_reported(simulation):
    simulation.env["PATH"] = str(simulation.directory)
    simulation.start_simulation("gazebo")
    assert wait_for_failure_log(simulation).startswith("error: Gazebo Harmonic or later was not found: install")
    assert not (simulation.directory / "gazebo.jaql").exists()


def test_render_engine_startup_failure_is_reported(simulation):
    simulation.env |= {"__EGL_VENDOR_LIBRARY_FILENAMES": str(simulation.directory / "no-driver.json"), "DISPLAY": ""}
    simulation.start_simulation("gazebo", timeout=20, trainer=False)
    assert "render engine" in wait_for_failure_log(simulation)
    assert not simulation.list_processes()


def test_stall_at_startup_is_reported(simulation):
    simulation.start_nodes("gazebo_simulator", timeout=1.0)
    assert "no odometry: it has stalled" in wait_for_failure_log(simulation, "gazebo_simulator")


def test_scan_without_returns_is_reported(simulation):
    start_with_modified_world(simulation, r'<visual name="post_visual">.*?</visual>', topics.SCAN)
    assert "the laser renders nothing" in wait_for_failure_log(simulation, "gazebo_simulator")


def test_missing_scan_is_reported(simulation):
    start_with_modified_world(simulation, r'<plugin filename="gz-sim-sensors-system".*?</plugin>', topics.ODOM)
    assert "its laser sends nothing" in wait_for_failure_log(simulation, "gazebo_simulator")


def test_service_timeout_is_reported(simulation):
    # Renaming the world renames its services.
    start_with_modified_world(simulation, r'(?<=<world name="j)aql', topics.SCAN, scene_timeout=120.0)
    simulation.wait_until(
        lambda: simulation.get_diagnostic_message("simulator: gazebo") == "Gazebo is running", "the first scene"
    )
    response = simulation.call_service("new_scene")
    assert not response.success and "did not respond to /world/jaql/set_pose_vector" in response.message


def test_stall_during_an_episode_is_reported(simulation):
    start_first_episode(simulation)
    os.kill(simulation.find_process_id("gz sim"), signal.SIGSTOP)
    assert "Gazebo has stalled" in wait_for_failure_log(simulation)
    assert not simulation.list_processes()


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGKILL], ids=["SIGINT", "SIGKILL"])
def test_all_processes_exit_with_the_supervisor(simulation, signal_number):
    start_first_episode(simulation)
    assert len(simulation.list_processes()) >= 10
    assert simulation.stop_process("supervisor", signal_number) in (128 + signal_number, -signal_number)
    if signal_number == signal.SIGKILL:  # the supervisor could not wait for its children
        simulation.wait_until(lambda: not simulation.list_processes(), "every process to exit")
    assert not simulation.list_processes()
    assert "Traceback" not in simulation.read_log("supervisor")
