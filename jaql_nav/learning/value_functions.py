"""The goal and obstacle value functions, by fitted value iteration over the robot's motion primitives.

The dynamics do not depend on the goal. So a primitive, applied with the goal at any sampled position, gives a valid
transition and reward. The same holds for an obstacle point. Positions are complex numbers in the base frame, in metres.
"""

import math
from functools import cache
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_matrix

from jaql_nav.common.geometry import Array, complex_to_points
from jaql_nav.common.incremental import Incremental
from jaql_nav.learning.lwr import LocallyWeightedRegressor, Neighbourhoods
from jaql_nav.learning.value_iteration import sweep_values
from jaql_nav.planning.motion_primitives import MotionPrimitiveSet
from jaql_nav.planning.planner import COLLISION_MARGIN, GOAL_FRACTION
from jaql_nav.planning.value_table import ValueTable
from jaql_nav.profile import Profile

DISCOUNT = 0.9  # per metre at the speed limit

WARP_SCALE = 0.5  # metres: samples are uniform in log1p(distance / this), so they are densest near the robot
GRID_SIZE = 81  # cells per side, for the local models and the value table, over the warped unit disc
_CELL_CENTRES = (np.linspace(-1, 1, GRID_SIZE)[:, None] + 1j * np.linspace(-1, 1, GRID_SIZE)).ravel()
POSITION_COUNTS = (250, 500, 1000, 1500)  # few, so that the local models of each can be fitted in advance
_HEADING_COUNT = 16
_GOAL_TRANSITIONS, _OBSTACLE_TRANSITIONS = 50_000, 25_000  # approximate: positions times velocities times commands
_MAX_SWEEPS, _CONVERGENCE_TOLERANCE = 40, 2e-3
_BACKUPS_PER_INCREMENT = 300_000
_MIN_VALUE = 0.01
_REST_FRACTION = 0.15  # of the speed limit: a primitive that ends slower than this can stop
_MEAN_BACKUP_WEIGHT = 0.2  # of the mean action in the obstacle backup, because the robot may not act optimally
_MIN_GOAL_DOMAIN, _GOAL_DOMAIN_TIME = 6.0, 3.0  # metres, or these seconds at the speed limit
_OBSTACLE_DOMAIN_MARGIN, _OBSTACLE_DOMAIN_PRIMITIVES = 0.5, 2  # metres beyond the body, plus this many primitives


def solve_goal_values(primitives: MotionPrimitiveSet, profile: Profile) -> Incremental[ValueTable]:
    """The discounted reward of +1 at the goal, as the equivalent seconds. With learned speed, the robot must stop."""
    samples = _Samples(primitives, max(_MIN_GOAL_DOMAIN, _GOAL_DOMAIN_TIME * profile.speed_limit), _GOAL_TRANSITIONS)
    discount = DISCOUNT**profile.speed_limit
    paths = primitives.paths[..., -1:] if profile.max_speed else primitives.paths
    is_inside = np.abs(samples.positions[:, None, None, None] - paths) < GOAL_FRACTION * profile.goal_radius
    if profile.max_speed:
        is_inside &= np.abs(primitives.end_velocities[..., :1]) < _REST_FRACTION * profile.speed_limit
    arrival_times = primitives.duration * (is_inside.argmax(axis=-1) + 1) / paths.shape[-1]
    rewards = np.where(is_inside.any(axis=-1), discount**arrival_times, -1)
    # The fixed point does not depend on the initial values, but it is reached far sooner from these.
    initial_values = discount ** (primitives.duration * np.abs(samples.positions) / primitives.max_displacement)
    values = np.tile(initial_values.astype(np.float32)[:, None, None], (1, rewards.shape[1], 1 + _HEADING_COUNT))
    yield from samples.iterate(values, rewards, discount, profile.goal_yaw_tolerance, mean_weight=0.0)
    return (yield from samples.tabulate(np.log(np.maximum(values, _MIN_VALUE)) / math.log(discount)))


def solve_obstacle_values(primitives: MotionPrimitiveSet, profile: Profile) -> Incremental[ValueTable]:
    """The probability of avoiding one point, which is 1 plus the undiscounted value of a collision reward of -1."""
    travel = _OBSTACLE_DOMAIN_MARGIN + _OBSTACLE_DOMAIN_PRIMITIVES * primitives.max_displacement
    samples = _Samples(primitives, profile.radius + travel, _OBSTACLE_TRANSITIONS)
    positions = samples.positions[:, None, None]
    collides = _is_colliding(profile, positions)
    for paths, yaws in zip(np.moveaxis(primitives.paths, -1, 0), np.moveaxis(primitives.yaws, -1, 0), strict=True):
        collides = collides | _is_colliding(profile, (positions - paths) * np.exp(-1j * yaws))
        yield
    values = np.ones((*collides.shape[:2], 1), np.float32)
    yield from samples.iterate(values, np.where(collides, 0, -1), 1.0, 0.0, _MEAN_BACKUP_WEIGHT)
    return (yield from samples.tabulate(values))


def _is_colliding(profile: Profile, positions: Array) -> Array:
    distances = profile.body.compute_distances(positions.reshape(-1, 1).view(float))
    return distances.reshape(positions.shape) < COLLISION_MARGIN


class _Samples:
    """Positions of one target, nearest first, with the locally weighted models that interpolate between them."""

    def __init__(self, primitives: MotionPrimitiveSet, domain_radius: float, transition_count: int) -> None:
        self._primitives, self._domain_radius = primitives, domain_radius
        self._log_extent = math.log1p(domain_radius / WARP_SCALE)
        target_count = transition_count / primitives.end_coordinates.size
        warped = _sample_fibonacci_disk(min(POSITION_COUNTS, key=lambda count: abs(count - target_count)))
        self.positions = WARP_SCALE * np.expm1(self._log_extent * np.abs(warped)) * warped / np.abs(warped)

    def iterate(
        self, values: Array, terminal_values: Array, discount: float, heading_tolerance: float, mean_weight: float
    ) -> Incremental[None]:
        """Solve for `values` (positions, velocities, columns) in place. `discount` is per second."""
        primitives, rotations = self._primitives, self._primitives.yaws[..., -1]
        local_models = []
        for velocity_index, end_positions in enumerate(primitives.paths[..., -1]):
            next_positions = (self.positions[:, None] - end_positions) * np.exp(-1j * rotations[velocity_index])
            local_models.append(self._find_local_models(self._warp(next_positions)))
            yield
        neighbours, weights = (np.ascontiguousarray(np.stack(part, axis=1)) for part in zip(*local_models, strict=True))
        weights *= discount**primitives.duration
        lower = np.floor(primitives.end_coordinates)
        upper = np.minimum(lower + 1, len(lower) - 1)
        successors = np.dstack([rotations, lower, upper, primitives.end_coordinates - lower])
        terminal_values = np.ascontiguousarray(terminal_values, np.float32)
        arguments = values, neighbours, weights, terminal_values, successors, heading_tolerance, mean_weight
        edges = (
            np.linspace(0, len(values), 2 + terminal_values.size * values.shape[2] // _BACKUPS_PER_INCREMENT)
            .astype(int)
            .tolist()
        )
        for sweep in range(_MAX_SWEEPS):
            change = 0.0
            for start, stop in pairwise(edges):
                change = max(change, sweep_values(*arguments, start, stop))
                if len(edges) > 2 or sweep % 4 == 3:
                    yield
            if change < _CONVERGENCE_TOLERANCE:
                break

    def tabulate(self, values: Array) -> Incremental[ValueTable]:
        primitives, (neighbours, weights) = self._primitives, self._find_local_models(_CELL_CENTRES)
        row_starts = neighbours.shape[1] * np.arange(len(neighbours) + 1)
        to_grid = csr_matrix((weights.ravel(), neighbours.ravel(), row_starts), (len(neighbours), len(values)))
        yield
        table = (to_grid @ values.reshape(len(values), -1)).reshape(GRID_SIZE, GRID_SIZE, *primitives.lattice_shape, -1)
        return ValueTable(table, self._domain_radius, WARP_SCALE, primitives.min_velocity, primitives.spacing)

    def _warp(self, positions: Array) -> Array:
        """Map the domain onto the unit disc."""
        distances = np.abs(positions) + 1e-12
        return positions * (np.log1p(distances / WARP_SCALE) / (distances * self._log_extent))

    def _find_local_models(self, warped: Array) -> tuple[Array, Array]:
        """The neighbours and weights (..., k) that predict the value at `warped` (...).

        Negative weights are clipped, which keeps each prediction within its neighbours' range and the iteration stable.
        """
        models, cells = (
            fit_local_models(len(self.positions)),
            (warped + (1 + 1j)) * ((GRID_SIZE - 1) / 2) + (0.5 + 0.5j),
        )
        indices = np.ravel_multi_index((cells.real.astype(int), cells.imag.astype(int)), (GRID_SIZE,) * 2, mode="clip")
        offsets, gradients = (warped - _CELL_CENTRES[indices])[..., None], models.weight_gradients.take(indices, 0)
        weights = models.weights.take(indices, 0) + gradients[..., 0] * offsets.real + gradients[..., 1] * offsets.imag
        weights = np.maximum(weights, 0).astype(np.float32)
        return models.indices.take(indices, 0).astype(np.intc), weights / np.einsum("...k->...", weights)[..., None]


def _sample_fibonacci_disk(count: int) -> Array:
    """Positions (count,) that cover the unit disc uniformly, in order of distance."""
    index = np.arange(count) + 0.5
    return np.sqrt(index / count) * np.exp(1j * math.pi * (3 - math.sqrt(5)) * index)


@cache
def fit_local_models(position_count: int) -> Neighbourhoods:
    """One local model for each grid cell, because queries far outnumber cells. They do not depend on the robot."""
    positions = complex_to_points(_sample_fibonacci_disk(position_count))
    regressor = LocallyWeightedRegressor(n_neighbors=5).fit(positions, np.zeros(position_count))
    return regressor.find_neighbourhoods(complex_to_points(_CELL_CENTRES))
