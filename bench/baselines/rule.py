"""A hand-written steering rule: steer toward the free heading nearest the goal's bearing. It needs no training."""

import math

import numpy as np

from bench.baselines.driver import BaselineAgent
from jaql_nav.common.geometry import points_to_complex, wrap_angle

_HEADING_OFFSETS = np.linspace(-math.pi, math.pi, 120, endpoint=False)  # radians from the goal's bearing
_BLOCKED_HEADING_COST = 5  # radians
_OVERLAP_WEIGHT = 10  # for each radian by which a heading lies inside an inflated obstacle
_TURNING_RADIUS_FACTOR = 1.1  # a margin on the minimum turning radius


class RuleAgent(BaselineAgent):
    SEARCH_SPACE = {
        "gain": [2.0, 1.0, 1.5, 3.0],  # rad/s for each radian of error
        "damping": [0.0, 0.3, 0.6],  # derivative time, in seconds
        "berth": [0.15, 0.08, 0.11, 0.2],  # clearance, in metres
        "sight": [1.0, 0.6, 1.5, 2.2],  # maximum obstacle range, in metres
        "loyalty": [0.5, 0.2, 0.9],  # weight of the current heading, relative to the goal's bearing
        "overshoot": [True, False],  # whether to drive straight while the goal is inside the turning circle
        "guarded": [True, False],
    }

    def select_turn(self, observation):
        settings, profile, goal = self.settings, self.profile, complex(*observation.goal)
        points = points_to_complex(observation.obstacles.points)
        points = points[np.abs(points) < min(settings["sight"], abs(goal))]
        half_angles = np.arcsin(np.minimum((profile.radius + settings["berth"]) / np.abs(points), 1))
        headings = wrap_angle(np.angle(goal) + _HEADING_OFFSETS)
        overlaps = (half_angles - np.abs(wrap_angle(headings[:, None] - np.angle(points)))).max(axis=1, initial=0.0)
        costs = (
            np.abs(_HEADING_OFFSETS)
            + settings["loyalty"] * np.abs(headings)
            + _BLOCKED_HEADING_COST * (overlaps > 0)
            + _OVERLAP_WEIGHT * overlaps
        )
        heading = headings[costs.argmin()]

        turning_radius = _TURNING_RADIUS_FACTOR * profile.speed / profile.max_turn_rate
        turning_centre = 1j * math.copysign(turning_radius, goal.imag)
        is_goal_inside_circle = abs(goal - turning_centre) < turning_radius - 0.5 * profile.goal_radius
        if settings["overshoot"] and is_goal_inside_circle and not len(points):
            return 0.0
        return settings["gain"] * (heading - settings["damping"] * observation.velocity.turn) / profile.max_turn_rate
