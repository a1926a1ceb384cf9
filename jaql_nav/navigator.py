"""The Python API: the control pipeline with its default components."""

import os

from jaql_nav.common.enums import LearnerName
from jaql_nav.control.episode import EpisodeStateMachine, validate_seed
from jaql_nav.control.model_updater import ModelUpdater
from jaql_nav.control.pipeline import Pipeline
from jaql_nav.mapping.obstacles import ObstacleExtractor
from jaql_nav.perception.pose_buffer import PoseBuffer
from jaql_nav.profile import Profile, load_profile
from jaql_nav.safety.collision_monitor import CollisionMonitor


class Navigator(Pipeline):
    """Learns to drive one robot. An episode is `begin`, then `step` once each control period, then `end`.

    Its episodes are stored as real, except those that `jaql_nav.sim.play.play` runs.

    Args:
        robot: a profile's path, or a built-in profile's name.
        model: the model file, which is created if it is missing.
        learner: "jaql", or "hedger" for the published method with nothing added.
        seed: seeds the exploration.
        lookahead: whether `jaql` searches over motion primitives, or acts on its value functions alone.
    """

    def __init__(
        self,
        robot: str | os.PathLike[str] | Profile,
        model: str | os.PathLike[str],
        learner: str = LearnerName.JAQL,
        seed: int = 0,
        lookahead: bool = True,
    ) -> None:
        profile, seed = load_profile(robot), validate_seed(seed)
        poses, updater = PoseBuffer(profile), ModelUpdater.open_model(model, profile, learner, lookahead, robot)
        episode = EpisodeStateMachine(profile, poses, updater, seed)
        super().__init__(poses, ObstacleExtractor(poses), episode, CollisionMonitor(profile, poses))
