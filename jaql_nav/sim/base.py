"""The simulated base: from a command to its true velocity."""

import math

from jaql_nav.common.geometry import ZERO_VELOCITY, Velocity
from jaql_nav.sim.hardware import Dynamics

_ROLLING_SPEED = 0.25  # m/s from which the turn dead band and the skid loss vanish
_STEERING_RATE = 3.0  # rad/s


class SimulatedBase:
    """A differential, skid-steered or car-like base, according to `dynamics`. It applies no delay."""

    def __init__(self, dynamics: Dynamics) -> None:
        self.dynamics, self.velocity, self._steering_angle = dynamics, ZERO_VELOCITY, 0.0

    def advance(self, command: Velocity, dt: float) -> tuple[float, float]:
        """Returns the distance in metres and the rotation in radians over `dt` seconds."""
        dynamics = self.dynamics
        target_speed = dynamics.speed_gain * command.speed * (abs(command.speed) >= dynamics.speed_dead_band)
        speed, distance = self._approach_target(self.velocity.speed, target_speed, dynamics.acceleration, dt)
        if dynamics.wheelbase is None:
            rest_fraction = max(1 - abs(speed) / _ROLLING_SPEED, 0.0)
            gain = dynamics.turn_gain * (1 - dynamics.skid_loss * rest_fraction)
            target = gain * command.turn * (abs(command.turn) >= dynamics.turn_dead_band * rest_fraction)
            target += dynamics.bias * target_speed
            turn, rotation = self._approach_target(self.velocity.turn, target, dynamics.turn_acceleration, dt)
        else:
            if command.speed:  # the driver converts a twist to a steering angle
                target = math.atan(dynamics.wheelbase * dynamics.turn_gain * command.turn / command.speed)
                target = min(max(target, -dynamics.max_steering), dynamics.max_steering)
                self._steering_angle, _ = self._approach_target(self._steering_angle, target, _STEERING_RATE, dt)
            curvature = math.tan(self._steering_angle) / dynamics.wheelbase + dynamics.bias
            turn, rotation = speed * curvature, distance * curvature
        self.velocity = Velocity(speed, turn)
        return distance, rotation

    def _approach_target(self, value: float, target: float, max_rate: float, dt: float) -> tuple[float, float]:
        """A rate-limited first-order lag. Returns the new value, and its integral over `dt`."""
        lag = self.dynamics.lag
        change = (target - value) * (1 - math.exp(-dt / lag) if lag else 1.0)
        if abs(change) <= max_rate * dt:
            return value + change, target * dt - lag * change
        change = math.copysign(max_rate * dt, change)
        return value + change, (value + change / 2) * dt
