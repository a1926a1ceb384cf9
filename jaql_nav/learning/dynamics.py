"""The base's dynamics, identified from its transitions. There is no drive type, and no kinematic model.

Each axis has a static response, a lag and an acceleration limit, and the turn rate has a limit that grows with speed.
A car is a base whose data show no turn at rest. A locally weighted model corrects the static response.
"""

import math
from typing import NamedTuple

import numpy as np

from jaql_nav.common.geometry import Array, Velocity
from jaql_nav.common.incremental import Incremental
from jaql_nav.learning.transitions import (
    COMMAND,
    DELAY_SPAN,
    DELAYS,
    FEATURES,
    TransitionDataset,
    get_model_time_step,
    get_velocity_scales,
    resample_commands,
)
from jaql_nav.planning.motion_model import MotionModel, State
from jaql_nav.profile import Profile

# Velocities in this module's constants are fractions of the profile's limits.
_CELL_SIZE, _MAX_TRANSITIONS_PER_CELL = 0.2, 8  # only the newest in each cell are fitted, so that rare ones count
_MIN_SAMPLES = 3  # transitions at or beyond a value, for it to count as observed
_REST_SPEED, _MIN_REST_TURN, _TURN_NOISE = 0.04, 0.12, 0.03
_ROBUST_SCALE = 0.03  # larger errors have less weight
_PRIOR_WEIGHT = 0.015  # of a parameter's deviation by its typical size, against one transition's error
_MAX_ITERATIONS, _MIN_IMPROVEMENT = 12, 0.003
_RESIDUAL_GRID = np.linspace(-1, 1, 9)
_RESIDUAL_BANDWIDTH, _RESIDUAL_PRIOR_COUNT = 0.2, 20  # the correction is halved with this many nearby transitions


class ResponseParameters(NamedTuple):
    """In SI units, in the order in which `MotionModel` reads them."""

    speed_gain: float
    speed_dead_band: float
    speed_lag: float
    acceleration: float
    deceleration: float
    rest_turn_gain: float
    rolling_turn_gain: float
    rolling_speed: float  # from which the rolling gain applies
    turn_dead_band: float  # at rest
    turn_bias: float
    turn_lag: float
    turn_acceleration: float
    curvature_limit: float
    rest_turn_limit: float = 0.0
    slip: float = 0.0  # lateral speed per turn rate


_FITTED_COUNT = 13  # the others are read directly from the data
_IS_SIGNED = np.isin(
    ResponseParameters._fields[:_FITTED_COUNT], ["speed_gain", "rest_turn_gain", "rolling_turn_gain", "turn_bias"]
)


class DynamicsModel(NamedTuple):
    parameters: ResponseParameters
    motion_model: MotionModel
    delay: float  # seconds from sending a command to its first effect
    time_step: float  # seconds
    min_command: Array  # (2,) the observed range of speed and turn rate commands
    max_command: Array

    def predict_velocity(self, velocities: Array, commands: Array) -> Array:
        """The velocities (n, 2) over the next time step, from those of the last and the commands now in effect."""
        return self.motion_model.predict_velocities(velocities, commands, self.time_step)

    def simulate_rollout(self, velocities: Array, commands: Array) -> tuple[Array, Array, Array]:
        """Apply `commands` (steps, n, 2) from the origin, with the initial `velocities` (n, 2).

        Returns the complex positions and the yaws (steps + 1, n), and the final velocities (n, 2).
        """
        positions, yaws = [np.zeros(len(velocities), complex)], [np.zeros(len(velocities))]
        for step_commands in commands:
            velocities = self.predict_velocity(velocities, step_commands)
            forward, rotation = velocities.T * self.time_step
            translation = forward + 1j * self.parameters.slip * rotation
            positions.append(positions[-1] + translation * np.exp(1j * (yaws[-1] + rotation / 2)))
            yaws.append(yaws[-1] + rotation)
        return np.array(positions), np.array(yaws), velocities

    def compensate_delay(self, velocity: Velocity, sent_commands: Array, control_period: float) -> State:
        """The state, in the base frame, at which a new command will take effect. `sent_commands` is (n, 2)."""
        state = State()
        state.speed, state.turn = velocity
        step_count = math.ceil(self.delay / self.time_step - 1e-6)
        edges = np.minimum(self.time_step * np.arange(step_count + 1) - self.delay, 0)
        sent_times = control_period * np.arange(-len(sent_commands), 1)
        for command, dt in zip(resample_commands(sent_times, sent_commands, edges), np.diff(edges), strict=True):
            state.speed_command, state.turn_command = command
            self.motion_model.advance(state, dt)
        state.speed_command, state.turn_command = sent_commands[-1] if len(sent_commands) else (0.0, 0.0)
        return state


def compute_prediction_error(dynamics: DynamicsModel, dataset: TransitionDataset, profile: Profile) -> float:
    """The RMS error of the one-step velocity, as a fraction of the profile's limits."""
    scales, rows = get_velocity_scales(profile)[:2], dataset.transitions
    commands = _shift_commands(dataset.shifted_commands, (dynamics.delay - dataset.delay) / DELAY_SPAN)
    predicted = dynamics.predict_velocity(rows[:, 1:3] * scales, commands * scales)
    return float(np.sqrt(np.mean((predicted / scales - rows[:, 5:7]) ** 2)))


def _shift_commands(commands: Array, shift: float) -> Array:
    """Interpolate `commands` (n, 3, 2) at a `shift` from -1 to 1."""
    return commands[:, 1] + min(abs(shift), 1) * (commands[:, 0 if shift < 0 else 2] - commands[:, 1])


def fit_dynamics(
    dataset: TransitionDataset, profile: Profile, prior: DynamicsModel | None = None
) -> Incremental[DynamicsModel]:
    """Levenberg-Marquardt on the one-step error. The last fitted value shifts the delay.

    A `prior` supplies the command range, and the parameters that `dataset` does not determine.
    """
    scales, time_step = get_velocity_scales(profile), get_model_time_step(profile)
    rows = _select_by_cell(dataset.transitions)
    velocities, targets = dataset.transitions[rows, 1:3] * scales[:2], dataset.transitions[rows, 5:8] * scales
    commands = dataset.shifted_commands[rows] * scales[:2]
    initial = _estimate_parameters(velocities, commands[:, 1], targets, scales, time_step)
    if prior:  # a base that has changed may turn faster than it did
        initial = prior.parameters._replace(
            curvature_limit=max(prior.parameters.curvature_limit, initial.curvature_limit),
            rest_turn_limit=max(prior.parameters.rest_turn_limit, initial.rest_turn_limit),
        )
    signed_sizes = np.array([0.5, 1, 1, 1, 1, 0.5, 0.5, 1, 1, 0.1 * scales[1], 1, 1, 1])
    no_residuals = np.zeros((2, 2, 2))

    def decode(values: Array) -> tuple[ResponseParameters, Array, float]:
        """Signed parameters are offset by `values`, and positive ones scaled by its exponential."""
        base, offsets = np.array(initial[:_FITTED_COUNT]), np.clip(values[:-1], -4, 4)
        fitted = np.where(_IS_SIGNED, base + signed_sizes * offsets, base * np.exp(offsets))
        fitted[-1] = min(fitted[-1], base[-1])  # no tighter turn than has been seen
        shift = float(np.clip(values[-1], -min(dataset.delay / DELAY_SPAN, 1), 1))
        shifted = _shift_commands(commands, shift)
        return ResponseParameters(*fitted, *initial[_FITTED_COUNT:]), shifted, dataset.delay + shift * DELAY_SPAN

    def compute_errors(values: Array) -> Array:
        parameters, shifted, _ = decode(values)
        predicted = MotionModel(parameters, no_residuals, scales).predict_velocities(velocities, shifted, time_step)
        errors = ((predicted - targets[:, :2]) / scales[:2]).ravel()
        errors *= (1 + np.abs(errors) / _ROBUST_SCALE) ** -0.5
        # Unless the data show otherwise, the turn gain does not depend on the speed.
        return np.concatenate([errors, _PRIOR_WEIGHT * np.append(values, 3 * (values[5] - values[6]))])

    values, damping = np.zeros(_FITTED_COUNT + 1), 1e-3
    values[-2] = -0.02  # inside the curvature bound, where it has a gradient
    errors = compute_errors(values)
    for _ in range(_MAX_ITERATIONS):
        yield
        jacobian = np.array([compute_errors(values - step) - errors for step in 0.01 * np.eye(len(values))]) / -0.01
        normal_matrix, gradient, previous_loss = jacobian @ jacobian.T, jacobian @ errors, errors @ errors
        for _ in range(6):
            candidate = values - np.linalg.solve(normal_matrix + damping * np.eye(len(values)), gradient)
            if (candidate_errors := compute_errors(candidate)) @ candidate_errors < previous_loss:
                values, errors, damping = candidate, candidate_errors, damping / 3
                break
            damping *= 10
        if errors @ errors > (1 - _MIN_IMPROVEMENT) * previous_loss:
            break

    parameters, shifted, delay = decode(values)
    predicted = MotionModel(parameters, no_residuals, scales).predict_velocities(velocities, shifted, time_step)
    responses = 1 - np.exp(-time_step / np.array([parameters.speed_lag, parameters.turn_lag]))
    residuals = _smooth_residuals(shifted / scales[:2], (targets[:, :2] - predicted) / responses)
    sorted_commands = np.sort(dataset.transitions[:, COMMAND], axis=0) * scales[:2]
    count = min(_MIN_SAMPLES, (len(sorted_commands) + 1) // 2)
    command_range = (prior.min_command, prior.max_command) if prior else sorted_commands[[count - 1, -count]]
    model = MotionModel(parameters, residuals, scales)
    return DynamicsModel(parameters, model, min(delay, DELAYS[-1]), time_step, *command_range)


def _estimate_parameters(
    velocities: Array, commands: Array, targets: Array, scales: Array, time_step: float
) -> ResponseParameters:
    """The starting point and prior of the fit. The limits are the envelope of what the robot has been seen to do."""

    def get_observed_maximum(samples: Array) -> float:
        return float(np.sort(samples)[-_MIN_SAMPLES]) if len(samples) >= _MIN_SAMPLES else 0.0

    gains, lags = [], []
    for axis in range(2):
        inputs = np.column_stack([velocities[:, axis], commands[:, axis]]) / scales[axis]
        ridge = np.diag([1e-2, 1e-4])
        retained = np.clip(
            np.linalg.solve(inputs.T @ inputs + ridge, inputs.T @ targets[:, axis] / scales[axis])[0], 0.1, 0.9
        )
        gains.append(
            inputs[:, 1]
            @ (targets[:, axis] / scales[axis] - retained * inputs[:, 0])
            / (inputs[:, 1] @ inputs[:, 1] + 1e-6)
            / (1 - retained)
        )
        lags.append(-time_step / math.log(retained))
    speeds, turns = np.abs(targets[:, :2]).T
    changes = np.abs(targets[:, :2] - velocities) / time_step
    acceleration, turn_acceleration = (
        max(get_observed_maximum(changes[:, axis]), 0.3 * scales[axis]) for axis in range(2)
    )
    rest_turn = get_observed_maximum(turns[np.maximum(speeds, np.abs(velocities[:, 0])) < _REST_SPEED * scales[0]])
    rest_turn *= rest_turn > _MIN_REST_TURN * scales[1]
    curvature = get_observed_maximum((turns - rest_turn) / (speeds + _TURN_NOISE * scales[0]))
    slip = targets[:, 2] @ targets[:, 1] / (targets[:, 1] @ targets[:, 1] + scales[1] ** 2)
    return ResponseParameters(
        speed_gain=gains[0],
        speed_dead_band=0.04 * scales[0],
        speed_lag=lags[0],
        acceleration=acceleration,
        deceleration=acceleration,
        rest_turn_gain=gains[1],
        rolling_turn_gain=gains[1],
        rolling_speed=0.4 * scales[0],
        turn_dead_band=0.05 * scales[1],
        turn_bias=0.0,
        turn_lag=lags[1],
        turn_acceleration=turn_acceleration,
        curvature_limit=max(1.1 * curvature, 1e-3),
        rest_turn_limit=1.1 * rest_turn,
        slip=slip,
    )


def _smooth_residuals(commands: Array, errors: Array) -> Array:
    """The kernel-weighted mean (grid, grid, 2) of `errors` (n, 2), over normalized `commands` (n, 2)."""
    speed_weights, turn_weights = np.exp(
        -0.5 * ((commands.T[:, None] - _RESIDUAL_GRID[:, None]) / _RESIDUAL_BANDWIDTH) ** 2
    )
    sums = [(speed_weights * axis_errors) @ turn_weights.T for axis_errors in errors.T]
    return np.ascontiguousarray(np.dstack(sums) / (speed_weights @ turn_weights.T + _RESIDUAL_PRIOR_COUNT)[..., None])


def _select_by_cell(newest_first: Array) -> Array:
    """The indices of the newest transitions in each occupied cell of the feature space."""
    cells = np.rint(np.clip(newest_first[:, FEATURES], -5, 5) / _CELL_SIZE).astype(int) @ 64 ** np.arange(4)
    order = np.argsort(cells, kind="stable")
    return order[np.arange(len(cells)) - np.searchsorted(cells[order], cells[order]) < _MAX_TRANSITIONS_PER_CELL]
