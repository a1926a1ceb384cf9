"""Tests that need the benchmarks' virtual environment. `make bench-quick` runs them."""

from argparse import Namespace
from dataclasses import replace

import numpy as np
import pytest
from distributed import LocalCluster
from stable_baselines3.common.env_checker import check_env

from bench import measure
from bench.baselines.hindsight import HindsightSacAgent
from bench.baselines.mppi import TrueModelMppiAgent
from bench.cases import CASES
from bench.sweep import run_sweep
from jaql_nav.sim.environment import NavigationEnv
from jaql_nav.sim.robot import SimulatedRobot
from jaql_nav.sim.scene import Scene


@pytest.mark.filterwarnings("error")
def test_environment_passes_stable_baselines_checker():
    check_env(NavigationEnv())


def test_dask_cluster_gives_the_same_results_as_one_process(tmp_path):
    arguments = [("jaql", case_name, seed, {}, 1) for case_name in ("post", "wide") for seed in (0, 1)]
    local_options = Namespace(jobs=1, dask=None, cache=tmp_path / "local")
    local_results = run_sweep(measure.evaluate_agent, arguments, local_options)
    loopback = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster:
        cluster_options = Namespace(dask=cluster.scheduler_address, cache=tmp_path / "cluster")
        cluster_results = run_sweep(measure.evaluate_agent, arguments, cluster_options)
        assert cluster.scheduler.n_tasks >= len(arguments)
    for key in ("outcomes", "durations"):
        assert [result[key] for result in cluster_results] == [result[key] for result in local_results]
    assert len({tuple(result["durations"]) for result in local_results}) == len(arguments)


def test_true_model_mppi_rollout_matches_the_simulator():
    case, turns = CASES["damaged"], np.array([[1.0, 1.0, -0.5, 0.0, -1.0, 0.3]])
    profile = case.profile
    robot = SimulatedRobot(profile, Scene((0, 0, 0), (9, 0)), np.random.default_rng(0), case.damaged_dynamics)
    robot.advance((profile.speed, 0.0), 5.0)
    (x, y, yaw), poses = robot.pose, []
    with TrueModelMppiAgent(case, 0) as agent:
        positions, yaws = agent.simulate_rollouts(turns, robot.velocity.turn)
        robot.dynamics = replace(case.damaged_dynamics, delay=0.0)
        for turn in turns[0]:
            robot.advance((profile.speed, turn * profile.max_turn_rate), agent.stage_duration)
            poses.append(robot.pose)
    poses = np.array(poses)
    assert np.abs(positions[0] - ((poses[:, :2] - (x, y)) @ (1, 1j)) * np.exp(-1j * yaw)).max() < 0.01
    assert np.abs(np.exp(1j * yaws[0]) - np.exp(1j * (poses[:, 2] - yaw))).max() < 1e-3


def test_hindsight_replay_terminates_and_rewards_a_step_at_its_relabelled_goal():
    with HindsightSacAgent(CASES["open"], 0) as agent:
        next(agent.train_incrementally())
        samples = agent.sac.replay_buffer.sample(500)
    is_at_goal = samples.next_observations["observation"][:, 3] >= 1 / (1 + agent.profile.goal_radius)
    assert 0 < is_at_goal.sum() < 500
    assert (samples.dones[:, 0].bool() == is_at_goal).all()
    assert ((samples.rewards[:, 0] == 1) == is_at_goal).all()
