"""Exploration in phase two: briefly held random commands, and small extensions of the observed command range."""

import math

import numpy as np

from jaql_nav.common.geometry import Array, Velocity
from jaql_nav.learning.learner import Observation
from jaql_nav.profile import Profile

_RANGE_EXTENSION = np.array([0.2, 0.25])  # fractions of the speed and turn rate limits
_RANDOM_COMMAND_DURATION = 0.8  # seconds
_MEAN_RANDOM_COMMAND_INTERVAL = 6.0  # seconds
_MIN_CLEARANCE_FACTOR = 1.5  # multiples of the stopping distance: with less clearance, the policy is greedy
_BOUND_FRACTION = 0.95  # of the observed range: a greedy command beyond this is at its bound


class ExplorationPolicy:
    """Perturbs the greedy command during one episode."""

    def __init__(self, profile: Profile, rng: np.random.Generator) -> None:
        self._profile, self._rng = profile, rng
        self._random_command, self._remaining_time = np.zeros(2), 0.0

    def perturb_command(self, greedy: Velocity, candidates: Array, observation: Observation) -> Velocity:
        """A command in or near the range of `candidates` (n, 2). Call once each control period.

        It is `greedy` near an obstacle, and near a goal at which the robot must stop.
        """
        profile, obstacles = self._profile, observation.obstacles
        min_clearance = _MIN_CLEARANCE_FACTOR * profile.stop_time * max(abs(greedy.speed), profile.speed)
        is_near_goal = profile.max_speed and math.hypot(*observation.goal[:2]) < profile.goal_radius + min_clearance
        if is_near_goal or (np.hypot(*obstacles.points.T) < profile.radius + min_clearance).any():
            return greedy
        limits = np.array([profile.speed_limit, profile.max_turn_rate])
        minimum, maximum, extension = candidates.min(axis=0), candidates.max(axis=0), _RANGE_EXTENSION * limits
        self._remaining_time -= profile.control_period
        if self._remaining_time <= 0 and self._rng.random() < profile.control_period / _MEAN_RANDOM_COMMAND_INTERVAL:
            self._random_command = self._rng.uniform(minimum - extension, maximum + extension)
            self._remaining_time = _RANDOM_COMMAND_DURATION
        if self._remaining_time > 0:
            command = self._random_command
        else:  # if the greedy command is at a bound of the range, the optimum is probably beyond it
            is_at_bound = (greedy >= _BOUND_FRACTION * maximum) | (greedy <= _BOUND_FRACTION * np.minimum(minimum, 0))
            command = greedy + is_at_bound * np.sign(greedy) * extension
        min_speed = profile.speed if not profile.max_speed else 0.0
        if (
            profile.max_reverse_speed
            and not (np.hypot(*obstacles.unseen_points.T) < profile.radius + min_clearance).any()
        ):
            min_speed = -profile.max_reverse_speed
        speed, turn = np.clip(command, (min(min_speed, greedy.speed), -profile.max_turn_rate), limits).tolist()
        return Velocity(speed, turn)
