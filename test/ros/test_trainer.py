"""The simulator and trainer nodes, with the five robot nodes in separate processes."""

import os
import signal
import time

import pytest
from geometry_msgs.msg import Twist

from jaql_nav.common.enums import OperatorAction
from jaql_nav.common.messages import CommandRequest
from jaql_nav.profile import load_profile
from jaql_nav.ros.common import topics
from jaql_nav.ros.common.messages import decode_key_values
from jaql_nav.sim.world import draw_scene
from jaql_nav.storage.episode_store import EpisodeStore
from test.support.ros_simulation import SimulationHarness

BURGER = load_profile("burger")


def list_stored_modes(model_path):
    with EpisodeStore(model_path) as store:
        return [summary["mode"] for summary in store.list_summaries() if summary["outcome"] != "manual"]


def test_trainer_teaches_practises_and_evaluates_after_every_fifth_episode(tmp_path):
    with SimulationHarness(tmp_path, record_poses=False) as simulation:
        simulation.start_simulation("sim", teach=2, practise=6, scored=1, evaluate=2, picture="episodes.png")
        results = simulation.wait_for_results()
        assert not simulation.list_processes()
    mode_initials = "".join(episode["mode"][0] for episode in results["runs"])
    assert mode_initials == "tt" + "d" + "ppppp" + "d" + "p" + "d" + "dd"
    assert [metrics["goal"] for metrics in results["scores"]] == [1, 1, 1, 1]
    assert list_stored_modes(tmp_path / "sim.jaql") == ["teach"] * 2 + ["practise"] * 6
    assert (tmp_path / "episodes.png").read_bytes().startswith(b"\x89PNG")


def test_trainer_waits_for_the_gamepad_operator_and_then_starts_phase_two(tmp_path):
    with SimulationHarness(tmp_path) as simulation:
        leaked_messages = []  # a real base or Nav2 on this host would receive these
        for topic in (topics.Topic(topics.CMD_VEL, Twist, topics.RECENT), topics.GOAL_POSE):
            simulation.create_subscription(topic, leaked_messages.append)
        simulation.start_gamepad()
        simulation.start_simulation(
            "sim", teacher="gamepad", joy=False, world="open", teach=1, practise=1, scored=0, real_time_factor=5
        )
        simulation.wait_until(lambda: "press the teach button" in simulation.read_log("supervisor"), "the prompt")
        simulation.wait_for_simulated_time(0.2)
        start_pose = simulation.true_pose
        simulation.wait_for_simulated_time(3.0)
        assert simulation.true_pose == start_pose and simulation.status.episode_number == 0
        goal, end_time = draw_scene("open", BURGER, (0, 0, 1)).goal, simulation.t + 3.0
        simulation.steer_toward(goal, until=lambda: simulation.t > end_time)
        simulation.press_button(OperatorAction.TEACH)
        simulation.wait_until(lambda: simulation.status.state == "running", "the first episode")
        assert simulation.status.stored_count == 1  # the manual driving, which must not count as the teaching episode
        simulation.call_service(OperatorAction.DISCARD)
        simulation.wait_until(lambda: simulation.read_log("supervisor").count("press the teach button") == 2)
        simulation.press_button(OperatorAction.TEACH)
        simulation.wait_until(lambda: simulation.status.state == "running", "the second episode")
        simulation.steer_toward(goal, until=lambda: simulation.status.outcome)
        assert simulation.wait_for_results()["runs"][0]["outcome"] == "goal"
    assert list_stored_modes(tmp_path / "sim.jaql") == ["teach", "practise"]
    assert not leaked_messages


def test_car_reaches_a_goal_pose_in_a_parking_bay(tmp_path):
    with SimulationHarness(tmp_path, record_poses=False) as simulation:
        simulation.start_simulation("sim", robot="car", world="parking", teach=1, practise=0, scored=0, evaluate=1)
        episodes = simulation.wait_for_results()["runs"]
    assert (episodes[-1]["mode"], episodes[-1]["outcome"]) == ("drive", "goal")
    with EpisodeStore(tmp_path / "sim.jaql") as store:
        assert all(episode.goal_yaw is not None for episode in store.iterate_newest_first())


def test_practice_with_an_untrained_model_is_rejected_with_a_one_line_error(tmp_path):
    with SimulationHarness(tmp_path, record_poses=False) as simulation:
        simulation.start_simulation("sim", teach=0)
        assert simulation.wait_for_exit("supervisor") == 1
        expected = "error: practise was refused: untaught: teach an episode first"
        assert simulation.read_log("supervisor").splitlines() == [expected]
        assert not simulation.list_processes()


def test_supervisor_reports_a_background_nodes_error_in_one_line(tmp_path):
    (tmp_path / "sim.jaql").write_text("not a database")
    with SimulationHarness(tmp_path, record_poses=False) as simulation:
        simulation.start_simulation("sim", trainer=False)
        assert simulation.wait_for_exit("supervisor") == 1
        [line] = simulation.read_log("supervisor").splitlines()
    assert line.startswith("error: ") and line.count("error: ") == 1 and "sim.jaql" in line


def test_trainer_does_not_start_an_episode_if_another_node_publishes_odometry(tmp_path):
    with SimulationHarness(tmp_path, record_poses=False) as simulation:
        simulation.create_publisher(topics.ODOM)
        simulation.start_simulation("sim")
        assert simulation.wait_for_exit("supervisor") == 1
        assert "a second robot" in simulation.read_log("supervisor")
    assert list_stored_modes(tmp_path / "sim.jaql") == []


@pytest.fixture(scope="module")
def idle_simulation(tmp_path_factory):
    with SimulationHarness(tmp_path_factory.mktemp("idle")) as simulation:
        simulation.start_simulation("sim", trainer=False)
        simulation.wait_for_goal()
        yield simulation


def test_new_scene_changes_the_true_pose_and_the_goal_but_not_the_odometry(idle_simulation):
    initial_odometry = idle_simulation.odometry[idle_simulation.t]
    idle_simulation.set_scene_parameters("room", (7, 0))
    for index in range(5):
        goal, scene = idle_simulation.load_next_scene(), draw_scene("room", BURGER, (7, index))
        assert idle_simulation.true_pose == pytest.approx(scene.start)
        assert goal == pytest.approx(scene.goal)
    assert idle_simulation.odometry[idle_simulation.t] == initial_odometry


def test_invalid_world_is_rejected_and_the_simulator_continues(idle_simulation):
    idle_simulation.set_scene_parameters("moon")
    response = idle_simulation.call_service("new_scene")
    assert not response.success and "'moon'" in response.message
    idle_simulation.set_scene_parameters("post", (3,))
    assert idle_simulation.load_next_scene() == pytest.approx(draw_scene("post", BURGER, (3,)).goal)


def test_simulation_does_not_exceed_real_time_while_the_learner_is_suspended(idle_simulation):
    request_times = []
    idle_simulation.create_subscription(
        topics.COMMAND_REQUEST, lambda message: request_times.append(decode_key_values(CommandRequest, message).t)
    )
    idle_simulation.wait_until(lambda: request_times, "a command request")
    learner_pid, start_time = idle_simulation.find_process_id("ros.learner"), time.monotonic()
    os.kill(learner_pid, signal.SIGSTOP)
    try:
        idle_simulation.wait_until(lambda: idle_simulation.t >= request_times[-1] + 2.0, "2 s with no request")
        # A lower bound, which CPU load cannot violate. Without lockstep, the real-time factor of 25 gives 0.08 s.
        assert time.monotonic() - start_time >= 2.0 - 2 * BURGER.control_period
    finally:
        os.kill(learner_pid, signal.SIGCONT)
    idle_simulation.wait_for_simulated_time(2.0)
