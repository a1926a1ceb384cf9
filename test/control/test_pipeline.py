"""The pipeline with injected components."""

import math
from dataclasses import replace

import numpy as np
import pytest

from jaql_nav.common.geometry import Velocity
from jaql_nav.control.episode import EpisodeStateMachine
from jaql_nav.control.model_updater import ModelUpdater
from jaql_nav.control.pipeline import Pipeline
from jaql_nav.learning.learner import Learner, PolicyOutput
from jaql_nav.mapping.obstacles import ObstacleExtractor
from jaql_nav.perception.pose_buffer import PoseBuffer
from jaql_nav.profile import LaserConfig
from jaql_nav.safety.collision_monitor import CollisionMonitor
from test.support.profiles import load_constant_speed_profile
from test.support.training import OPEN_SPACE

PROFILE = replace(load_constant_speed_profile("burger"), laser=LaserConfig())


class StraightPolicy(Learner):
    def select_action(self, observation):
        self.observation = observation
        return PolicyOutput(Velocity(PROFILE.speed, 0.0))


def start_pipeline(policy, is_guarded=True):
    poses = PoseBuffer(PROFILE)
    episode = EpisodeStateMachine(PROFILE, poses, ModelUpdater(policy))
    pipeline = Pipeline(
        poses, ObstacleExtractor(poses), episode, CollisionMonitor(PROFILE, poses) if is_guarded else None
    )
    pipeline.begin("drive", (5.0, 0.0))
    return pipeline


def make_scan_ahead(distance, stamp=None):
    return replace(OPEN_SPACE, ranges=np.r_[[distance] * 3, OPEN_SPACE.ranges[3:]], stamp=stamp)


@pytest.mark.parametrize(("is_guarded", "expected_speed"), [(True, 0.0), (False, PROFILE.speed)])
def test_injected_policy_is_filtered_only_by_an_injected_monitor(is_guarded, expected_speed):
    pipeline = start_pipeline(StraightPolicy(), is_guarded)
    assert pipeline.step(0.0, (0, 0, 0), make_scan_ahead(0.14)).speed == expected_speed


@pytest.mark.parametrize(("stamp", "expected_bearing"), [(0.0, -0.16), (0.1, -0.08), (None, 0.0)])
def test_scan_is_aligned_with_odometry_by_its_stamp(stamp, expected_bearing):
    policy = StraightPolicy()
    pipeline = start_pipeline(policy)
    pipeline.step(0.0, (0, 0, 0), OPEN_SPACE)
    pipeline.step(0.2, (0, 0, 0.16), make_scan_ahead(2.0, stamp))
    x, y = policy.observation.obstacles.points.mean(axis=0)
    assert math.atan2(y, x) == pytest.approx(expected_bearing + OPEN_SPACE.angle_increment, abs=0.01)
