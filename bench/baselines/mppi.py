"""Model predictive path integral control, from the pytorch-mppi library. It needs a dynamics model and no training.

For speed, the rollout and the cost are vectorized over all samples and all stages.
"""

import math

import numpy as np
import torch
from pytorch_mppi import MPPI

from bench.baselines.driver import BaselineAgent
from jaql_nav.common.geometry import points_to_complex
from jaql_nav.sim.hardware import Dynamics

torch.set_num_threads(1)

_IDEAL_DYNAMICS = Dynamics(delay=0.0, lag=0.0, speed_gain=1.0, turn_gain=1.0)
_GOAL_RADIUS_FRACTION = 0.8  # a rollout has arrived within this fraction of goal_radius
_PROXIMITY_COST = 0.3  # metres, for a stage with zero clearance
_COLLISION_COST = 10  # metres, for a stage with less than _COLLISION_CLEARANCE
_COLLISION_CLEARANCE = 0.03  # metres


class TrueModelMppiAgent(BaselineAgent):
    """Its model has the base's true delay, lag, gains and bias, including any damage."""

    SEARCH_SPACE = {
        "samples": [64, 8, 16, 32, 128],
        "horizon": [6, 3, 4, 10],  # stages
        "stage": [0.1, 0.15, 0.07],  # metres
        "noise": [0.6, 1.0, 0.35],  # as a fraction of max_turn_rate
        "temperature": [0.01, 0.003, 0.03],
        "berth": [0.1, 0.06, 0.15],  # metres of clearance below which the cost rises
        "facing": [0.1, 0.0, 0.2],  # the cost in metres of each radian of final bearing error
        "guarded": [True, False],
    }

    def __init__(self, case, seed, **settings):
        super().__init__(case, seed, **settings)
        settings = self.settings
        torch.manual_seed(seed)
        self._dynamics, self.stage_duration = self._get_dynamics(), settings["stage"] / self.profile.speed
        # The turn rate after each stage is linear in the initial rate and in the commanded rates.
        decay, stages = math.exp(-self.stage_duration / max(self._dynamics.lag, 1e-9)), np.arange(settings["horizon"])
        self._free_response = decay ** (stages + 1)
        self._forced_response = np.triu((1 - decay) * decay ** np.abs(stages - stages[:, None]))
        zero_costs = torch.zeros(settings["samples"])
        self._mppi = MPPI(
            dynamics=lambda state, action: state,  # `_compute_costs` does the whole rollout, which is faster
            running_cost=lambda state, action: zero_costs,
            terminal_state_cost=self._compute_costs,
            nx=1,
            noise_sigma=torch.tensor([[settings["noise"] ** 2]]),
            num_samples=settings["samples"],
            horizon=settings["horizon"],
            lambda_=settings["temperature"],
            u_max=torch.ones(1),
        )

    def start_episode(self, exploration_rng):
        super().start_episode(exploration_rng)
        self._mppi.U, self._time_since_shift = torch.zeros(self.settings["horizon"], 1), 0.0

    def select_turn(self, observation):
        settings, profile = self.settings, self.profile
        position, heading, self._initial_turn_rate = self._compensate_delay(observation)
        self._goal = (complex(*observation.goal) - position) / heading
        points = (points_to_complex(observation.obstacles.points) - position) / heading
        max_range = settings["horizon"] * settings["stage"] + profile.radius + settings["berth"]
        self._points = points[np.abs(points) < max_range].astype(np.complex64)
        shift, self._time_since_shift = divmod(self._time_since_shift + profile.control_period, self.stage_duration)
        with torch.inference_mode():
            return self._mppi.command(torch.zeros(1), shift_nominal_trajectory=bool(shift)).item()

    def simulate_rollouts(self, turns, initial_turn_rate):
        """The complex positions and the yaws (n, horizon) after each stage, for normalized `turns` (n, horizon)."""
        dynamics, profile, dt = self._dynamics, self.profile, self.stage_duration
        speed = dynamics.speed_gain * profile.speed
        steady_rates = dynamics.turn_gain * profile.max_turn_rate * turns + dynamics.bias * speed
        rates = steady_rates @ self._forced_response + initial_turn_rate * self._free_response
        yaws = steady_rates.cumsum(axis=1) * dt - dynamics.lag * (rates - initial_turn_rate)
        midpoint_yaws = yaws / 2
        midpoint_yaws[:, 1:] += yaws[:, :-1] / 2
        return (speed * dt * np.exp(1j * midpoint_yaws)).cumsum(axis=1), yaws

    def _get_dynamics(self):
        return self.case.evaluation_dynamics

    def _compensate_delay(self, observation):
        """The position, heading and turn rate after the pending commands have been executed."""
        dynamics, period, commands = self._dynamics, self.profile.control_period, observation.recent_commands
        position, yaw, rate = 0j, 0.0, observation.velocity.turn
        for age in range(min(math.ceil(dynamics.delay / period), len(commands)), 0, -1):
            dt, (speed, commanded_rate) = min(period, dynamics.delay - (age - 1) * period), commands[-age]
            steady_rate = dynamics.turn_gain * commanded_rate + dynamics.bias * dynamics.speed_gain * speed
            next_rate = steady_rate + (rate - steady_rate) * math.exp(-dt / dynamics.lag)
            rotation = steady_rate * dt - dynamics.lag * (next_rate - rate)
            position += dynamics.speed_gain * speed * dt * np.exp(1j * (yaw + rotation / 2))
            yaw, rate = yaw + rotation, next_rate
        return position, np.exp(1j * yaw), rate

    def _compute_costs(self, states, actions):
        """In metres: mean goal distance, final bearing error and obstacle proximity. Stages after arrival cost 0."""
        settings, profile = self.settings, self.profile
        positions, yaws = self.simulate_rollouts(actions[0, :, :, 0].numpy(), self._initial_turn_rate)
        goal_distances = np.abs(self._goal - positions) - _GOAL_RADIUS_FRACTION * profile.goal_radius
        is_before_arrival = np.minimum.accumulate(goal_distances, axis=1) > 0
        costs = goal_distances / settings["horizon"]
        final_bearings = np.angle((self._goal - positions[:, -1]) * np.exp(-1j * yaws[:, -1]))
        costs[:, -1] += settings["facing"] * np.abs(final_bearings)
        if len(self._points):
            distances = np.abs(self._points[:, None, None] - positions.astype(np.complex64)).min(axis=0)
            clearances = distances - profile.radius
            proximity_costs = _PROXIMITY_COST * np.maximum(1 - clearances / settings["berth"], 0) ** 2
            costs += proximity_costs + _COLLISION_COST * (clearances < _COLLISION_CLEARANCE)
        return torch.from_numpy((costs * is_before_arrival).sum(axis=1).astype(np.float32))


class NominalMppiAgent(TrueModelMppiAgent):
    """Has only the profile, as `jaql` does, so its model executes each command exactly and immediately."""

    def _get_dynamics(self):
        return _IDEAL_DYNAMICS
