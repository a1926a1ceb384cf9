"""Both phases in Gazebo, through the real nodes, evaluated by Gazebo's true pose and contacts."""

import math

from jaql_nav.common.enums import EpisodeState, OperatorAction, Outcome
from jaql_nav.ros.common import topics
from test.support.ros_simulation import FAST_PROFILE, SimulationHarness


def test_empty_model_learns_to_pass_a_post(tmp_path):
    with SimulationHarness(tmp_path, record_poses=False) as simulation:
        simulation.start_simulation("gazebo", teach=3, practise=5, scored=0, evaluate=5, picture="episodes.png")
        results = simulation.wait_for_results()
        assert not simulation.list_processes()
    assert [episode["mode"] for episode in results["runs"]] == ["teach"] * 3 + ["practise"] * 5 + ["drive"] * 5
    assert "collision" not in [episode["outcome"] for episode in results["runs"]]
    assert results["scores"][-1]["outcomes"] == {"goal": 5}
    assert (tmp_path / "episodes.png").exists()


def test_model_from_the_built_in_simulator_crosses_a_room_in_gazebo_without_lockstep(tmp_path):
    """As with ros_gz_bridge: in real time, on Gazebo's clock."""
    profile_path = tmp_path / "fast.yaml"
    profile_path.write_text(FAST_PROFILE)
    with SimulationHarness(tmp_path, record_poses=False) as simulation:
        simulation.start_simulation("sim", robot=profile_path, model="gazebo.jaql", practise=0, scored=0)
        simulation.wait_for_results()
        simulation.start_simulation(
            "gazebo", robot=profile_path, world="room", teach=0, practise=0, evaluate=1, real_time_factor=1
        )
        assert simulation.wait_for_results()["scores"][-1]["outcomes"] == {"goal": 1}


def test_operator_marks_the_goal_and_teaches_with_the_gamepad(tmp_path):
    post = (1.2, 0.0)
    (tmp_path / "empty.yaml").write_text("{start: [0, 0, 0], goal: [-9, 9]}")
    (tmp_path / "post.yaml").write_text(f"{{start: [0, 0, 0], goal: [-9, 9], posts: [[{post[0]}, {post[1]}, 0.0381]]}}")
    with SimulationHarness(tmp_path) as simulation:
        bumper_states = []
        simulation.start_gamepad()
        simulation.create_subscription(topics.BUMPER, lambda message: bumper_states.append(message.data))
        simulation.start_simulation("gazebo", world="empty.yaml", trainer=False, real_time_factor=5)
        scene_goal = simulation.wait_for_goal()
        simulation.wait_for_simulated_time(0.2)
        simulation.drive_to((0.4, 0.0))
        simulation.press_button(OperatorAction.MARK_GOAL)
        simulation.wait_until(lambda: simulation.status.goal != scene_goal, "the marked goal")
        goal = simulation.true_pose[:2]

        for side in (1, -1):
            simulation.drive_to((1.8, 0.6 * side))
            simulation.press_button(OperatorAction.TEACH)
            simulation.steer_toward(
                (1.4, -0.3 * side),
                until=lambda: simulation.true_pose[0] < 1.55 and simulation.status.state == EpisodeState.RUNNING,
            )
            stored_count = simulation.status.stored_count  # it includes the manual driving before this episode
            simulation.steer_toward(goal, until=lambda: simulation.status.outcome)
            simulation.wait_until(lambda: simulation.status.state == EpisodeState.IDLE, "the model update")
            assert (simulation.status.outcome, simulation.status.stored_count) == (Outcome.GOAL, stored_count + 1)

        simulation.drive_to((2.4, 0.0))
        simulation.set_scene_parameters(tmp_path / "post.yaml")
        assert simulation.call_service("move_posts").success
        simulation.wait_for_simulated_time(1.0)
        start_time = simulation.t
        simulation.press_button(OperatorAction.DRIVE)
        simulation.wait_until(
            lambda: simulation.status.episode_number == 3 and simulation.status.outcome,
            "the autonomous episode",
            timeout=180,
        )
        assert simulation.status.outcome == Outcome.GOAL and math.dist(simulation.true_pose[:2], goal) < 0.25
        path = [pose for t, pose in simulation.true_poses.copy().items() if t > start_time]
        assert min(math.dist(pose[:2], post) for pose in path) > 0.125 + 0.0381
        assert bumper_states and not any(bumper_states)
