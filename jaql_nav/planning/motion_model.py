"""Kernel: one time step of the base's response to a command. `learning/dynamics.py` fits every parameter."""

from typing import NamedTuple

import cython
import numpy as np


class State:
    """A pose, a velocity, and the command that is in effect. SI units."""

    def __init__(self) -> None:
        self.cos_yaw = 1.0

    def set_pose(self, x: float, y: float, yaw: float) -> None:
        self.x, self.y, self.yaw, self.cos_yaw, self.sin_yaw = x, y, yaw, cos(yaw), sin(yaw)

    def copy_state(self, other: "State") -> None:
        self.x, self.y, self.yaw, self.cos_yaw, self.sin_yaw = other.x, other.y, other.yaw, other.cos_yaw, other.sin_yaw
        self.speed, self.turn = other.speed, other.turn
        self.speed_command, self.turn_command = other.speed_command, other.turn_command

    def move(self, forward: float, lateral: float, rotation: float) -> None:
        """Translate along the mean heading. A Cayley transform rotates without trigonometric calls."""
        tangent = rotation / 4 * (1 + rotation * rotation / 48)
        scale = 1 / (1 + tangent * tangent)
        half_cos, half_sin = (1 - tangent * tangent) * scale, 2 * tangent * scale
        mean_cos = self.cos_yaw * half_cos - self.sin_yaw * half_sin
        mean_sin = self.sin_yaw * half_cos + self.cos_yaw * half_sin
        self.x += forward * mean_cos - lateral * mean_sin
        self.y += forward * mean_sin + lateral * mean_cos
        self.yaw += rotation
        self.cos_yaw, self.sin_yaw = (
            mean_cos * half_cos - mean_sin * half_sin,
            mean_sin * half_cos + mean_cos * half_sin,
        )


class MotionModel:
    """Each axis has a static response, a first-order lag and an acceleration limit.

    Args:
        parameters: see `learning.dynamics.ResponseParameters`.
        residuals: (n, n, 2) corrections to the static response, over commands from -`scales` to +`scales`.
        scales: the speed and the turn rate.
    """

    def __init__(self, parameters: NamedTuple, residuals: np.ndarray, scales: np.ndarray) -> None:
        self.speed_gain, self.speed_dead_band, self.speed_lag, self.acceleration, self.deceleration = parameters[:5]
        self.rest_turn_gain, self.rolling_turn_gain, self.rolling_speed, self.turn_dead_band = parameters[5:9]
        self.turn_bias, self.turn_lag, self.turn_acceleration = parameters[9:12]
        self.curvature_limit, self.rest_turn_limit, self.slip = parameters[12:]
        self._residuals, self._speed_scale, self._turn_scale = residuals, scales[0], scales[1]

    def advance(self, state: State, dt: float) -> None:
        self.step(state, dt)

    def predict_velocities(self, velocities: np.ndarray, commands: np.ndarray, dt: float) -> np.ndarray:
        """The velocities (n, 2) that follow `velocities` (n, 2) under `commands` (n, 2)."""
        result = np.empty((len(velocities), 2))
        inputs = cython.declare(cython.double[:, ::1], np.ascontiguousarray(np.hstack([velocities, commands]), float))
        outputs = cython.declare(cython.double[:, ::1], result)
        state = State()
        for row in range(inputs.shape[0]):
            state.speed, state.turn = inputs[row, 0], inputs[row, 1]
            state.speed_command, state.turn_command = inputs[row, 2], inputs[row, 3]
            self.step(state, dt)
            outputs[row, 0], outputs[row, 1] = state.speed, state.turn
        return result

    def step(self, state: State, dt: float) -> None:
        if dt != self._dt:
            self._dt = dt
            self._speed_response, self._turn_response = 1 - exp(-dt / self.speed_lag), 1 - exp(-dt / self.turn_lag)
        target = self.speed_gain * _apply_dead_band(state.speed_command, self.speed_dead_band)
        if state.speed_command != 0:
            target += self._interpolate_residual(state, 0)
        change = (target - state.speed) * self._speed_response
        state.speed += clip(change, dt * (self.acceleration if change * state.speed >= 0 else self.deceleration))

        rolling = min(fabs(state.speed) / self.rolling_speed, 1.0)
        gain = self.rest_turn_gain + rolling * (self.rolling_turn_gain - self.rest_turn_gain)
        target = gain * _apply_dead_band(state.turn_command, self.turn_dead_band * (1 - rolling))
        target += rolling * (self.turn_bias + self._interpolate_residual(state, 1))
        limit = self.rest_turn_limit + self.curvature_limit * fabs(state.speed)
        change = (clip(target, limit) - state.turn) * self._turn_response
        state.turn = clip(state.turn + clip(change, dt * self.turn_acceleration), limit)
        state.move(state.speed * dt, self.slip * state.turn * dt, state.turn * dt)

    def _interpolate_residual(self, state: State, axis: int) -> float:
        half = (self._residuals.shape[0] - 1) / 2.0
        u = half * (1 + clip(state.speed_command / self._speed_scale, 0.9999))
        v = half * (1 + clip(state.turn_command / self._turn_scale, 0.9999))
        i, j = cython.cast(cython.int, u), cython.cast(cython.int, v)
        u, v = u - i, v - j
        lower = self._residuals[i, j, axis] * (1 - v) + self._residuals[i, j + 1, axis] * v
        upper = self._residuals[i + 1, j, axis] * (1 - v) + self._residuals[i + 1, j + 1, axis] * v
        return lower * (1 - u) + upper * u


def clip(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)


def _apply_dead_band(command: float, width: float) -> float:
    """Smooth, so that the width can be fitted by gradient."""
    power = command * command * command * command
    return command * power / (power + width * width * width * width + 1e-30)
