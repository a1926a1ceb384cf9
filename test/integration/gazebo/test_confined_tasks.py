"""Rectangular robots learn from an empty model, and are evaluated by Gazebo's true pose and contacts."""

import pytest

from test.support.ros_simulation import SimulationHarness


@pytest.mark.parametrize("robot", ["jackal", "car"])
def test_empty_model_learns_to_pass_a_doorway_and_reach_a_goal_pose(robot, tmp_path):
    def run_episodes(world, teach=0, evaluate=0):
        with SimulationHarness(tmp_path, record_poses=False) as simulation:
            simulation.start_simulation(
                "gazebo", robot=robot, world=world, teach=teach, practise=0, scored=0, evaluate=evaluate
            )
            return [episode["outcome"] for episode in simulation.wait_for_results()["runs"]]

    assert run_episodes("open", teach=3) == ["goal"] * 3
    assert run_episodes("doorway", evaluate=2) == ["goal"] * 2
    assert run_episodes("parking", evaluate=2) == ["goal"] * 2
