"""The visible region of a scene, and the learner's values on a grid over it."""

from typing import NamedTuple

import numpy as np

from jaql_nav.common.geometry import Array, Point
from jaql_nav.learning.learner import Learner
from jaql_nav.profile import Profile
from jaql_nav.sim.scene import Scene
from jaql_nav.visualization.plots import make_goal_facing_poses

GRID_SHAPE = (96, 66)  # cells in x and y

_VIEW_MARGIN = 0.4  # metres around the scene, beyond the space that the robot needs for a U-turn


class ValueMap(NamedTuple):
    scene: Scene
    origin: Array  # (2,): the bottom left corner of the view, in the scene's frame
    cell_size: float  # metres
    values: Array  # GRID_SHAPE: for a robot that faces the goal; NaN means unknown

    @classmethod
    def from_learner(cls, learner: Learner, scene: Scene, profile: Profile) -> "ValueMap":
        positions = np.vstack([scene.start[:2], scene.goal, scene.posts[:, :2], scene.walls.reshape(-1, 2)])
        lower, upper = positions.min(axis=0), positions.max(axis=0)
        margin = _VIEW_MARGIN + profile.radius + 2 * profile.speed / profile.max_turn_rate
        cell_size = float(((upper - lower + 2 * margin) / GRID_SHAPE).max())
        origin = (lower + upper - cell_size * np.array(GRID_SHAPE)) / 2
        x, y = origin[:, None, None] + cell_size * (np.indices(GRID_SHAPE) + 0.5)
        cylinders = np.vstack([scene.posts, *(_sample_wall(wall, profile.radius) for wall in scene.walls)])
        # One column per call, so that the drawing thread never waits long for the GIL.
        columns = make_goal_facing_poses(scene.goal, x, y)
        values = [learner.predict_values(np.array(scene.goal), cylinders, poses) for poses in columns]
        return cls(scene, origin, cell_size, np.array(values))

    def contains(self, position: Point) -> bool:
        """Whether `position`, in the scene's frame, is in view."""
        cell = (position - self.origin) / self.cell_size
        return bool(((cell >= 0) & (cell <= GRID_SHAPE)).all())


def _sample_wall(wall: Array, spacing: float) -> Array:
    """Cylinders (n, 3) of zero radius along `wall` (x1, y1, x2, y2), at most `spacing` metres apart."""
    count = 2 + int(np.hypot(*(wall[2:] - wall[:2])) / spacing)
    return np.linspace((*wall[:2], 0), (*wall[2:], 0), count)
