"""System identification data: from episodes to transitions of (previous velocity, command, resulting motion).

The command delay is estimated, outliers are rejected, and a symmetric robot's transitions are mirrored. Velocities
and commands are normalized by the profile's limits, so that speed and turn rate have equal weight.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from jaql_nav.common.enums import Outcome
from jaql_nav.common.geometry import Array
from jaql_nav.profile import Profile
from jaql_nav.storage.episode import Episode

MAX_SEGMENTS = 40  # only the newest are used, so that learning time does not grow with the model
DELAYS = np.arange(0, 1.201, 0.025)  # seconds: the candidate command delays
DELAY_SPAN = 0.1  # seconds by which the nonlinear fit may change the linear estimate of the delay

# The 8 columns of a transition: a constant 1, the previous velocity, the command, the next velocity, the lateral slip.
INPUTS = slice(0, 5)
FEATURES = slice(1, 5)  # the inputs without the constant
COMMAND = slice(3, 5)
MOTION = slice(5, 8)
_NEXT_VELOCITY = slice(5, 7)
_MIRROR_SIGNS = np.array([1, 1, -1, 1, -1, 1, -1, -1])  # the reflection that exchanges left and right

_MIN_TIME_STEP = 0.099  # seconds: long enough for odometry noise to average out
_MIN_SEGMENT_STEPS, _MAX_SEGMENT_STEPS = 8, 300  # model time steps
_MAX_GAP = 1.0  # seconds: a longer gap in the recording ends a segment
_MIN_MEAN_VELOCITY = 0.02  # normalized: a segment that is slower on every axis has no motion
_RIDGE = np.diag([1e-9, 1e-3, 1e-3, 1e-6, 1e-6])  # attributes motion to the command if the inputs are collinear
_RECENCY_DISCOUNT = 0.7  # the weight of an episode, relative to the next newer one
_MIN_TURN_COMMAND = 0.25  # normalized: less is straight driving
_MIN_TURN_TRANSITIONS = 5  # with fewer, the response to a turn command cannot be identified

# Each threshold is an offset (normalized velocity) plus a factor times a reference error.
_SEGMENT_TOLERANCE_OFFSET, _SEGMENT_TOLERANCE_FACTOR = 0.02, 2  # times the error of the segment's own model
_OUTLIER_OFFSET, _OUTLIER_FACTOR = 0.15, 6  # times the median residual
_SYMMETRY_OFFSET, _SYMMETRY_FACTOR = 0.001, 1.1  # times the error without mirroring
_REFERENCE_OFFSET, _REFERENCE_FACTOR = 0.002, 1.2  # times the error without simulated data
_MAX_TOLERANCE_RATIO = 2  # of a segment's tolerance to the median tolerance


def get_model_time_step(profile: Profile) -> float:
    """The duration of one transition in seconds, which is a whole number of control periods."""
    return profile.control_period * math.ceil(_MIN_TIME_STEP / profile.control_period)


def get_velocity_scales(profile: Profile) -> Array:
    """The divisors (3,) that normalize speed (m/s), turn rate (rad/s) and lateral slip (m/s)."""
    return np.array([profile.speed_limit, profile.max_turn_rate, profile.speed_limit])


def resample_commands(times: Array, commands: Array, edges: Array) -> Array:
    """The mean command (m, 2) between successive `edges` (m + 1,), in seconds.

    Row i of `commands` (n, 2) applies from `times[i]` to `times[i + 1]`.
    """
    integrals = np.cumsum(np.vstack([(0, 0), commands * np.diff(times)[:, None]]), axis=0)
    integrals_at_edges = np.column_stack([np.interp(edges, times, integral) for integral in integrals.T])
    return np.diff(integrals_at_edges, axis=0) / np.diff(edges)[:, None]


class TrajectorySegment:
    """A gap-free part of an episode, resampled at `edges`, which are one model time step apart.

    Attributes:
        episode_fraction: its duration as a fraction of the episode's.
        motion_types: which of "reverse" and "rotation" in place its commands include.
        has_motion: whether the odometry shows motion.
        is_simulated, is_manual: whether its episode is simulated, and is driving between episodes.
        gram_matrices: (delays, 8, 8), the Gram matrix of its transitions at each of DELAYS. A linear fit needs no more.
    """

    def __init__(self, episode: Episode, edges: Array, profile: Profile) -> None:
        episode_times, scales = episode.steps["t"], get_velocity_scales(profile)
        first, last = np.searchsorted(episode_times, [edges[0] - DELAYS[-1], edges[-1]])
        steps = episode.steps[max(first - 1, 0) : last + 1]
        self._edges, self._times = edges[1:], steps["t"]
        self._commands = np.column_stack([steps["speed"], steps["turn"]])[:-1] / scales[:2]
        positions = np.interp(edges, steps["t"], steps["x"] + 1j * steps["y"])
        yaws = np.interp(edges, steps["t"], np.unwrap(steps["yaw"]))
        translations = np.diff(positions) * np.exp(-0.5j * (yaws[:-1] + yaws[1:]))  # in the base frame
        displacements = np.column_stack([translations.real, np.diff(yaws), translations.imag])
        self._motion = displacements / get_model_time_step(profile) / scales
        self.episode_fraction = (edges[-1] - edges[0]) / (episode_times[-1] - episode_times[0])
        self.is_simulated, self.is_manual = episode.is_simulated, episode.outcome == Outcome.MANUAL
        is_rotating = (np.abs(self._commands[:, 0]) < _MIN_MEAN_VELOCITY) & (
            np.abs(self._commands[:, 1]) > _MIN_TURN_COMMAND
        )
        counts = {"reverse": (self._commands[:, 0] < 0).sum(), "rotation": is_rotating.sum()}
        self.motion_types = {name for name, count in counts.items() if count >= _MIN_SEGMENT_STEPS}
        self.has_motion = bool(np.abs(self._motion).mean(axis=0).max() > _MIN_MEAN_VELOCITY)
        edges = (self._edges - DELAYS[:, None]).ravel()  # each delay's edges in turn, so that one call resamples all
        commands = np.append(resample_commands(self._times, self._commands, edges), [(0, 0)], axis=0)
        rows = np.repeat(self.build_transitions(0)[None], len(DELAYS), axis=0)
        rows[..., COMMAND] = commands.reshape(len(DELAYS), -1, 2)[:, :-1]
        self.gram_matrices = rows.transpose(0, 2, 1) @ rows

    def resample_commands(self, delay: float) -> Array:
        return resample_commands(self._times, self._commands, self._edges - delay)

    def build_transitions(self, delay: float) -> Array:
        """The transitions (n, 8), oldest first, if a command takes effect after `delay` seconds."""
        commands = self.resample_commands(delay)
        return np.column_stack([np.ones(len(commands)), self._motion[:-1, :2], commands, self._motion[1:]])


def split_into_segments(
    episode: Episode, profile: Profile, start_time: float = -math.inf
) -> Iterator[TrajectorySegment]:
    """The segments of `episode` from `start_time` in which the robot moved, newest first."""
    times, time_step = episode.steps["t"], get_model_time_step(profile)
    start_offset = DELAYS[-1] if episode.source else 0.0  # an imported episode may start with unknown pending commands
    for contiguous_times in np.split(times, np.flatnonzero(np.diff(times) > _MAX_GAP + time_step) + 1)[::-1]:
        edges = np.arange(max(contiguous_times[0] + start_offset, start_time), contiguous_times[-1] + 1e-6, time_step)
        if len(edges) > _MIN_SEGMENT_STEPS:
            for segment_edges in np.array_split(edges, math.ceil(len(edges) / _MAX_SEGMENT_STEPS))[::-1]:
                if (segment := TrajectorySegment(episode, segment_edges, profile)).has_motion:
                    yield segment


class LinearDelayModel(NamedTuple):
    """A linear model of the base: motion = inputs @ coefficients, with a command delay of `DELAYS[delay_index]`."""

    delay_index: int
    coefficients: Array  # (5, 3)

    @classmethod
    def fit(cls, gram_matrices: Array) -> "LinearDelayModel":
        """Least squares at every delay of `gram_matrices` (delays, 8, 8). The delay with the least error is kept."""
        coefficients = np.linalg.solve(gram_matrices[:, INPUTS, INPUTS] + _RIDGE, gram_matrices[:, INPUTS, MOTION])
        delay_index = int(_compute_rms_error(gram_matrices, coefficients).argmin())
        return cls(delay_index, coefficients[delay_index])

    def compute_error(self, gram_matrices: Array) -> Array:
        """The RMS error (...) of the predicted velocity over the transitions of `gram_matrices` (..., delays, 8, 8)."""
        return _compute_rms_error(gram_matrices[..., self.delay_index, :, :], self.coefficients)


def _compute_rms_error(gram_matrices: Array, coefficients: Array) -> Array:
    velocity_coefficients = coefficients[..., :2]
    squared_errors = gram_matrices[..., _NEXT_VELOCITY, _NEXT_VELOCITY] + velocity_coefficients.swapaxes(-1, -2) @ (
        gram_matrices[..., INPUTS, INPUTS] @ velocity_coefficients - 2 * gram_matrices[..., INPUTS, _NEXT_VELOCITY]
    )
    transition_counts = gram_matrices[..., 0, 0]
    return np.sqrt(np.maximum(np.trace(squared_errors, axis1=-2, axis2=-1), 0) / transition_counts)


class TransitionDataset(NamedTuple):
    transitions: Array  # (n, 8), newest first
    delay: float  # seconds
    is_symmetric: bool  # if so, each transition is followed by its mirror image
    inlier_mask: Array  # (segments,): whether each segment was used
    shifted_commands: Array  # (n, 3, 2): each transition's command, at a delay DELAY_SPAN shorter, equal and longer

    def select_rows(self, rows: slice) -> "TransitionDataset":
        return self._replace(transitions=self.transitions[rows], shifted_commands=self.shifted_commands[rows])


def build_dataset(newest_first: Sequence[TrajectorySegment], delay: float | None = None) -> TransitionDataset:
    """The transitions that are consistent with the robot's current dynamics. `delay` is estimated if None."""
    gram_matrices = np.array([segment.gram_matrices for segment in newest_first])
    inlier_mask = _select_inliers_by_origin(newest_first, gram_matrices)
    pooled = gram_matrices[inlier_mask].sum(axis=0)
    model = LinearDelayModel.fit(pooled)
    inliers = list(compress(newest_first, inlier_mask))
    transitions = np.vstack([segment.build_transitions(DELAYS[model.delay_index])[::-1] for segment in inliers])
    delay = float(DELAYS[model.delay_index]) if delay is None else delay
    delays = (delay - DELAY_SPAN, delay, delay + DELAY_SPAN)
    commands = np.vstack(
        [np.stack([segment.resample_commands(each) for each in delays], 1)[::-1] for segment in inliers]
    )

    # A large residual has an external cause: the base's own safety override, another controller or a push.
    residuals = np.abs(transitions[:, MOTION] - transitions[:, INPUTS] @ model.coefficients).max(axis=1)
    is_kept = residuals < _OUTLIER_OFFSET + _OUTLIER_FACTOR * np.median(residuals)
    transitions, commands = transitions[is_kept], commands[is_kept]

    symmetrized = pooled * (1 + np.outer(_MIRROR_SIGNS, _MIRROR_SIGNS))
    symmetric_error = LinearDelayModel.fit(symmetrized).compute_error(symmetrized)
    is_symmetric = bool(symmetric_error < _SYMMETRY_FACTOR * model.compute_error(pooled) + _SYMMETRY_OFFSET)
    if is_symmetric:
        transitions = np.stack([transitions, transitions * _MIRROR_SIGNS], axis=1).reshape(-1, len(_MIRROR_SIGNS))
        commands = np.stack([commands, commands * (1, -1)], axis=1).reshape(-1, 3, 2)
    return TransitionDataset(transitions, delay, is_symmetric, inlier_mask, commands)


def is_consistent(reference_matrices: Array, simulated_matrices: Array) -> bool:
    """Whether one model fits both Gram matrices (delays, 8, 8), and the first almost as well as its own model."""
    joint_model = LinearDelayModel.fit(reference_matrices + simulated_matrices)
    return all(
        joint_model.compute_error(gram_matrices)
        < offset + factor * LinearDelayModel.fit(gram_matrices).compute_error(gram_matrices)
        for gram_matrices, offset, factor in (
            (reference_matrices, _REFERENCE_OFFSET, _REFERENCE_FACTOR),
            (simulated_matrices, _SEGMENT_TOLERANCE_OFFSET, _SEGMENT_TOLERANCE_FACTOR),
        )
    )


def _select_inliers_by_origin(newest_first: Sequence[TrajectorySegment], gram_matrices: Array) -> Array:
    """Simulated segments vote only among themselves, and their consensus set must be consistent with the others'."""
    is_simulated = np.array([segment.is_simulated for segment in newest_first])
    episode_fractions = np.array([segment.episode_fraction for segment in newest_first])
    inlier_mask = np.zeros(len(newest_first), bool)
    for group_mask in (is_simulated, ~is_simulated):
        if group_mask.any():
            inlier_mask[group_mask] = _select_inliers(gram_matrices[group_mask], episode_fractions[group_mask])
    reference_mask, simulated_mask = inlier_mask & ~is_simulated, inlier_mask & is_simulated
    if not reference_mask.any() or not simulated_mask.any():
        return inlier_mask
    commands = np.vstack(
        [segment.build_transitions(0)[:, COMMAND] for segment in compress(newest_first, reference_mask)]
    )
    if (np.abs(commands[:, 1]) > _MIN_TURN_COMMAND).sum() < _MIN_TURN_TRANSITIONS:
        return inlier_mask  # or one short, straight episode would leave the robot unable to steer
    if is_consistent(gram_matrices[reference_mask].sum(axis=0), gram_matrices[simulated_mask].sum(axis=0)):
        return inlier_mask
    return reference_mask


def _select_inliers(gram_matrices: Array, episode_fractions: Array) -> Array:
    """A mask of the segments in the consensus set with the greatest recency-weighted support, as in RANSAC.

    Each segment's own model is a hypothesis. One faulty episode has less weight than the valid ones before it, and two
    episodes with changed dynamics have more.
    """
    segment_count = len(gram_matrices)
    models = [LinearDelayModel.fit(matrices) for matrices in gram_matrices]
    fit_errors = np.array(
        [model.compute_error(matrices) for model, matrices in zip(models, gram_matrices, strict=True)]
    )
    tolerances = _SEGMENT_TOLERANCE_OFFSET + _SEGMENT_TOLERANCE_FACTOR * fit_errors
    # Without this limit, a segment that no model fits would be consistent with every model.
    tolerances = np.minimum(tolerances, _MAX_TOLERANCE_RATIO * np.median(tolerances))
    consensus_sets = np.array([model.compute_error(gram_matrices) < tolerances for model in models])
    np.fill_diagonal(consensus_sets, True)
    weights = -np.diff(_RECENCY_DISCOUNT ** np.cumsum([0, *episode_fractions]))  # independent of episode duration
    inlier_mask = consensus_sets[(consensus_sets @ weights).argmax()]
    # A segment with very different commands is also an inlier if one model fits it together with the others.
    for index in np.flatnonzero(~inlier_mask):
        candidate_mask = inlier_mask | (np.arange(segment_count) == index)
        joint_model = LinearDelayModel.fit(gram_matrices[candidate_mask].sum(axis=0))
        if (joint_model.compute_error(gram_matrices) < tolerances)[candidate_mask].all():
            inlier_mask = candidate_mask
    return inlier_mask
