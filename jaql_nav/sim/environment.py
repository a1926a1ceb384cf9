"""The built-in simulator as a Gymnasium environment, for other learners. It needs the `gymnasium` extra.

env = gymnasium.make("jaql_nav.sim.environment:JaqlNav-v0", robot="burger", task="post")
"""

import math
import os
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box

from jaql_nav.common.enums import Mode
from jaql_nav.common.geometry import ZERO_VELOCITY, Array, Velocity, points_to_complex, require_finite
from jaql_nav.control.episode import EpisodeStateMachine
from jaql_nav.control.joystick import compute_episode_command
from jaql_nav.control.model_updater import ModelUpdater
from jaql_nav.control.pipeline import Pipeline
from jaql_nav.errors import InputError
from jaql_nav.learning.learner import Learner, Observation, PolicyOutput
from jaql_nav.mapping.obstacles import ObstacleExtractor
from jaql_nav.perception.pose_buffer import PoseBuffer
from jaql_nav.profile import Profile, load_profile
from jaql_nav.safety.collision_monitor import CollisionMonitor
from jaql_nav.sim.episode import classify_outcome
from jaql_nav.sim.hardware import Dynamics
from jaql_nav.sim.robot import SimulatedRobot
from jaql_nav.sim.tasks import make_scene, validate_task
from jaql_nav.storage.episode import REWARDS

_FIXED_FEATURE_COUNT = 9  # features that precede the sectors
_HALF_FIELD_OF_VIEW = 1.75  # radians
_PROXIMITY_SCALE = 0.4  # metres, in addition to the stopping distance


class _ExternalPolicy(Learner):
    """Passes the agent's latest action to the pipeline."""

    command = ZERO_VELOCITY

    def select_action(self, observation: Observation) -> PolicyOutput:
        return PolicyOutput(self.command)


class NavigationEnv(gymnasium.Env):
    """Each episode is a `practise` episode of the pipeline in a new scene of `task`. A step is one control period.

    The action is the stick in [-1, 1]: the turn, then the speed if the profile has a `max_speed`. With the turn alone,
    the robot drives at the profile's `speed`. It brakes inside the goal. The reward is +1 for the outcome `goal`, and
    -1 for `collision` or `blocked`. Any other outcome truncates the episode. The last step's info has the
    `outcome`.

    Attributes:
        raw_observation: the source of the feature vector, which is also the input of this package's learners.
        robot: the simulated robot, for ground truth.
    """

    def __init__(
        self,
        robot: str | os.PathLike[str] | Profile = "burger",
        task: str = "post",
        sectors: int = 12,
        guarded: bool = True,
        dynamics: Dynamics | None = None,
    ) -> None:
        if not isinstance(sectors, int) or not 0 <= sectors <= 360:
            raise InputError(f"sectors must be a whole number from 0 to 360, not {sectors!r}")
        self.profile, self._task = load_profile(robot), validate_task(task)
        self._sector_count, self._is_guarded, self._dynamics = sectors, guarded, dynamics
        self._action_size = 2 if self.profile.max_speed else 1
        self.action_space = Box(-1.0, 1.0, (self._action_size,))
        self.observation_space = Box(-1.0, 1.0, (_FIXED_FEATURE_COUNT + sectors,))
        self._policy = _ExternalPolicy()
        self._is_running = False

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        profile, poses = self.profile, PoseBuffer(self.profile)
        scene = make_scene(self._task, profile, self.np_random)
        self.robot = SimulatedRobot(profile, scene, self.np_random, self._dynamics)
        self._pipeline = Pipeline(
            poses,
            ObstacleExtractor(poses, detects_cylinders=False),
            EpisodeStateMachine(profile, poses, ModelUpdater(self._policy)),
            CollisionMonitor(profile, poses) if self._is_guarded else None,
        )
        self._pipeline.begin(Mode.PRACTISE, self.robot.goal)
        self._is_running = True
        return self._observe(), {}

    def step(self, action: Array) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        if not self._is_running:
            raise InputError("no episode is under way: call reset() before step()")
        robot, command = self.robot, self._decode_action(action)
        self._policy.command = ZERO_VELOCITY if self._pipeline.episode.is_inside_goal else command
        step = self._pipeline.compute_command()
        robot.advance((step.speed, step.turn), self.profile.control_period)
        features, reported = self._observe(), self._pipeline.episode.outcome
        if reported is None:
            return features, 0.0, False, False, {}
        self._is_running = False
        outcome = classify_outcome(reported, robot.bumped, robot.scene, [robot.pose], self.profile)
        return features, REWARDS.get(outcome, 0.0), outcome in REWARDS, outcome not in REWARDS, {"outcome": outcome}

    def _decode_action(self, action: Array) -> Velocity:
        profile = self.profile
        turn, *speeds = require_finite("action", action, 1 if np.shape(action) == (1,) else self._action_size)
        if not speeds:
            forward = profile.speed / profile.speed_limit
        else:
            forward = speeds[0] if profile.max_reverse_speed else (1 + speeds[0]) / 2
        return compute_episode_command(profile, (forward, turn))

    def _observe(self) -> Array:
        robot, pipeline = self.robot, self._pipeline
        pipeline.process_inputs(robot.t, robot.odometry, robot.scan(), robot.bumped)
        self.raw_observation = pipeline.episode.build_observation(pipeline.obstacles)
        return encode_observation(self.raw_observation, self.profile, self._sector_count)


def encode_observation(observation: Observation, profile: Profile, sector_count: int) -> Array:
    """Features (9 + sector_count,) in [-1, 1]. A proximity is 1 at zero distance, and decays toward 0.

    They are: the goal's bearing, its sine and cosine, and the goal's proximity; the measured speed and turn rate; the
    proximity of the nearest obstacle ahead, alone, times its bearing's cosine, and times a saturated sine that gives
    its side; and the proximity of the nearest obstacle in each sector, from right to left.
    """
    bearing = math.atan2(observation.goal[1], observation.goal[0])
    goal = (bearing / math.pi, math.sin(bearing), math.cos(bearing), 1 / (1 + math.hypot(*observation.goal[:2])))
    velocity = np.divide(observation.velocity, (profile.speed_limit, profile.max_turn_rate))

    points = points_to_complex(observation.obstacles.points)
    points = points[np.abs(np.angle(points)) < _HALF_FIELD_OF_VIEW]
    bearings = np.angle(points)
    scale = _PROXIMITY_SCALE + profile.speed_limit * profile.stop_time
    proximities = np.exp((profile.radius - np.abs(points)) / scale)
    nearest, by_sector = np.zeros(3), np.zeros(sector_count)
    if len(points):
        nearest_bearing = bearings[proximities.argmax()]
        nearest = proximities.max() * np.array([1, math.cos(nearest_bearing), math.tanh(3 * math.sin(nearest_bearing))])
    if sector_count:
        sector_indices = ((bearings + _HALF_FIELD_OF_VIEW) / (2 * _HALF_FIELD_OF_VIEW) * sector_count).astype(int)
        np.maximum.at(by_sector, sector_indices, proximities)
    return np.clip(np.concatenate([goal, velocity, nearest, by_sector]), -1, 1).astype(np.float32)


gymnasium.register("JaqlNav-v0", f"{__name__}:NavigationEnv")
