"""An ablation: a distance score in place of the learned values. The search, dynamics and route are unchanged."""

from unittest.mock import patch

import numpy as np

from jaql_nav.learning import model_fitting
from jaql_nav.learning.value_functions import GRID_SIZE, WARP_SCALE
from jaql_nav.planning.value_table import ValueTable

_DOMAIN_RADIUS = 6.0  # metres
_HEADING_COUNT = 16
_HEADING_RANGE = 1.0  # metres from a goal pose within which its heading is scored, as by Nav2's goal angle critic


def make_distance_heuristic_patches():
    return [
        patch.object(model_fitting, "solve_goal_values", _tabulate_distance),
        patch.object(model_fitting, "solve_obstacle_values", _tabulate_no_risk),
    ]


def _tabulate_distance(primitives, profile):
    """The time to drive straight to the goal at the speed limit and, near it, to rotate to its heading."""
    yield
    axis = np.linspace(-1, 1, GRID_SIZE)
    distances = WARP_SCALE * np.expm1(np.hypot(axis[:, None], axis) * np.log1p(_DOMAIN_RADIUS / WARP_SCALE))[..., None]
    angles = np.append(0, np.abs(np.angle(np.exp(2j * np.pi * np.arange(_HEADING_COUNT) / _HEADING_COUNT))))
    heading_weights = np.maximum(1 - distances / _HEADING_RANGE, 0)
    rotation_times = heading_weights * angles + (1 - heading_weights) * angles.max() * (np.arange(len(angles)) > 0)
    times = distances / profile.speed_limit + rotation_times / profile.max_turn_rate
    return ValueTable(times[:, :, None, None], _DOMAIN_RADIUS, WARP_SCALE, np.zeros(2), np.ones(2))


def _tabulate_no_risk(primitives, profile):
    yield
    return ValueTable(np.ones((2, 2, 1, 1, 1)), profile.radius, WARP_SCALE, np.zeros(2), np.ones(2))
