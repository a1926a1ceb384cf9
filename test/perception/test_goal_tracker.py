import math

import numpy as np
import pytest

from jaql_nav.common.geometry import to_local, to_world
from jaql_nav.perception.goal_tracker import DRIFT_LIMIT, GoalTracker
from jaql_nav.perception.pose_buffer import PoseBuffer
from test.support.profiles import load_constant_speed_profile


def start_tracker(robot, pose):
    poses = PoseBuffer(load_constant_speed_profile(robot))
    tracker = GoalTracker(poses)
    poses.add(0.0, pose)
    tracker.set_goal_to_current_position()
    return poses, tracker


@pytest.mark.parametrize("seed", range(5))
def test_drift_estimate_bounds_the_effect_of_two_percent_error(seed):
    rng, (poses, tracker) = np.random.default_rng(seed), start_tracker("turtlebot4", (0.0, 0.0, 0.0))
    true_pose, odometry = np.zeros(3), np.zeros(3)
    for step, turn in enumerate(np.repeat(rng.uniform(-0.1, 0.1, 30), 20), start=1):
        for pose, scale in ((true_pose, 1.0), (odometry, 1.02)):
            pose += scale * np.array([0.025 * math.cos(pose[2]), 0.025 * math.sin(pose[2]), turn])
        poses.add(0.1 * step, tuple(odometry))
        tracker.update_drift()
        assert math.hypot(*to_world(true_pose, to_local(odometry, tracker.goal))) <= tracker.drift + 0.01
    assert tracker.drift > DRIFT_LIMIT
    tracker.set_goal_to_current_position()
    assert tracker.drift == 0


def test_jitter_at_rest_is_not_drift():
    rng, (poses, tracker) = np.random.default_rng(0), start_tracker("burger", (0.0, 0.0, 0.0))
    tracker.set_goal((3.0, 0.0))
    for step in range(1, 2000):
        poses.add(0.05 * step, tuple(rng.normal(0, 0.003, 3)))
        tracker.update_drift()
    assert tracker.drift == 0


@pytest.mark.parametrize("pose_after_gap, is_kept", [((0.0, 0.0, 0.0), False), ((2.1, 1.0, 0.5), True)])
def test_driver_restart_clears_the_goal_and_a_gap_does_not(pose_after_gap, is_kept):
    poses, tracker = start_tracker("burger", (2.0, 1.0, 0.5))
    poses.add(20.0, pose_after_gap)
    assert (tracker.goal is not None) == is_kept
