"""The specification of a simulated episode, and its result according to ground truth."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jaql_nav.common.enums import Mode, Outcome
from jaql_nav.common.geometry import Array, Pose
from jaql_nav.profile import Profile
from jaql_nav.sim.robot import Contact
from jaql_nav.sim.scene import Scene

DRIFT_ALLOWANCE = 0.1  # metres beyond goal_radius, because the robot locates the goal by odometry
_YAW_DRIFT_ALLOWANCE = 0.1  # radians


class EpisodeSpec(NamedTuple):
    mode: Mode  # evaluation episodes use `drive`
    seed: tuple[int, int, int]  # for the scene and all noise
    trained_count: int  # the model's training episodes, including this one
    ends_evaluation_batch: bool = False

    def make_rng(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)


class EpisodeResult(NamedTuple):
    scene: Scene
    outcome: Outcome  # from `classify_outcome`
    duration: float  # seconds
    path: Array  # (n, 3): true poses in the scene's frame
    contacts: Sequence[Contact] = ()


def classify_outcome(
    reported: Outcome, had_contact: bool, scene: Scene, final_poses: Sequence[Pose], profile: Profile
) -> Outcome:
    """The true outcome of an episode. `final_poses` are the true poses at its end and, optionally, at rest."""
    if had_contact:
        return Outcome.COLLISION
    has_arrived = any(
        math.dist(pose[:2], scene.goal) <= profile.goal_radius + DRIFT_ALLOWANCE
        and scene.compute_yaw_error(pose) <= profile.goal_yaw_tolerance + _YAW_DRIFT_ALLOWANCE
        for pose in final_poses[-1 if profile.max_speed else 0 :]
    )
    return Outcome.MISSED if reported == Outcome.GOAL and not has_arrived else reported
