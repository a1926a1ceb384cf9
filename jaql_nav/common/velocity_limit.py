"""The collision monitor's rule: how far a command must be scaled down among obstacle points.

It has no state, so the planner can apply the same rule to its own map, and stay inside it.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jaql_nav.common.footprint import Footprint
from jaql_nav.common.geometry import Array, Velocity

SAFETY_MARGIN = 0.02  # metres kept clear around the footprint
SLOWDOWN_FACTOR = 1.15  # stop times of free motion that a command needs; above 1, so that slowing precedes stopping
STANDSTILL = Velocity(0.02, 0.05)  # slower measured motion may be noise

_VISIBILITY_MARGIN = 0.03  # metres outside the blind zone at which the robot stops for an obstacle in its path


class BlindZone(NamedTuple):
    centre: tuple[float, float]  # in the base frame
    radius: float


class BrakingModel(NamedTuple):
    """What the collision monitor assumes of the base."""

    stop_time: float  # seconds: a bound on the stopping distance divided by the speed
    turn_gains: tuple[float, ...] = (1.0,)  # the possible ratios of measured to commanded turn rate
    pending_time: float = 0.3  # seconds within which a command may not have taken effect


class VelocityLimit(NamedTuple):
    footprint: Footprint
    braking: BrakingModel
    blind_zones: Sequence[BlindZone]
    margin: float = SAFETY_MARGIN

    def compute_scale(
        self, points: Array, requested: Velocity, measured: Velocity, pending: Sequence[Velocity]
    ) -> float:
        """The fraction of `requested` that is safe among `points` (n, 2), in the base frame.

        `pending` commands have been sent, and may not have taken effect. The result is 0 if the robot must brake.
        """
        stop_time, gains, _ = self.braking
        horizon, requested_rate = SLOWDOWN_FACTOR * stop_time, self._compute_rate(requested)
        if requested_rate == 0:
            return 1.0
        speed, turn = (value * (abs(value) > limit) for value, limit in zip(measured, STANDSTILL, strict=True))
        measured, measured_rate = Velocity(speed, turn), self._compute_rate(Velocity(speed, turn))
        reach = self.footprint.radius + max(abs(requested.speed), abs(speed)) * horizon + self.margin
        points = points[np.hypot(*points.T) < max([reach, *(reach + zone.radius for zone in self.blind_zones)])]
        if not len(points):
            return 1.0

        arcs = [Velocity(requested.speed, gain * requested.turn) for gain in gains]
        if len(gains) > 1:
            arcs.append(Velocity(requested.speed, 0.0))
        scale = min(self._compute_free_time(points, arc, horizon) for arc in arcs) / horizon
        if measured_rate:
            committed_arcs = self._list_committed_arcs(requested, measured, pending)
            free_time = min(self._compute_free_time(points, arc, horizon) for arc in committed_arcs)
            if free_time < stop_time:
                return 0.0
            scale = min(scale, free_time / horizon * measured_rate / requested_rate)
        return min(scale, 1.0)

    def _list_committed_arcs(
        self, requested: Velocity, measured: Velocity, pending: Sequence[Velocity]
    ) -> set[Velocity]:
        """The velocities that the robot may follow before it can stop, at no more than its measured rate."""
        arcs, rate = {measured}, self._compute_rate(measured)
        commands = [command for command in (*pending, requested) if command.speed * measured.speed > 0]
        if commands:
            commands.sort(key=lambda command: command.turn / command.speed)
            for command in (commands[0], commands[-1]):
                scale = min(rate / self._compute_rate(command), abs(measured.speed / command.speed), 1.0)
                arcs.update(
                    Velocity(scale * command.speed, scale * gain * command.turn) for gain in self.braking.turn_gains
                )
        if requested.speed * measured.speed <= 0 and measured.speed:
            # Turning curves the braking path, with a curvature that grows as the speed falls.
            arcs.update(Velocity(measured.speed / 2, gain * requested.turn / 2) for gain in self.braking.turn_gains)
        return arcs

    def _compute_rate(self, velocity: Velocity) -> float:
        """About the speed of the footprint's fastest point, in m/s."""
        return math.hypot(velocity.speed, velocity.turn * self.footprint.radius)

    def _compute_free_time(self, points: Array, velocity: Velocity, horizon: float) -> float:
        """Seconds until a point is within the margin, or a point in the path nears a blind zone; inf past `horizon`."""
        speed, turn = velocity
        if self.footprint.is_disc and not speed:
            return math.inf
        free_time = self.footprint.compute_collision_times(points, speed, turn, horizon, self.margin).min()
        for zone in self.blind_zones if speed else ():
            # The removal of an obstacle could never be observed inside the blind zone.
            edge = np.add(zone.centre, [(math.copysign(zone.radius + _VISIBILITY_MARGIN, speed), 0.0)])
            standoff = self.footprint.compute_distances(edge)[0] - SAFETY_MARGIN
            if standoff > 0:
                times = self.footprint.compute_collision_times(
                    points, speed, turn, horizon + standoff / max(abs(speed), STANDSTILL.speed), self.margin
                )
                in_path = points[np.isfinite(times)]
                visible = in_path[np.hypot(*(in_path - zone.centre).T) > zone.radius]
                circle = Footprint(np.array([zone.centre]), zone.radius)
                times = circle.compute_collision_times(visible, speed, turn, horizon, _VISIBILITY_MARGIN)
                free_time = min(free_time, times.min(initial=math.inf))
        return float(free_time)
