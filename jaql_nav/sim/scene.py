"""A scene: the start pose, the goal and the obstacles."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from jaql_nav.common.config_loader import load_config_file, parse_angle, parse_float, validate_mapping
from jaql_nav.common.footprint import Footprint
from jaql_nav.common.geometry import Array, Goal, Point, Pose, pose_to_local, to_local, to_world
from jaql_nav.errors import SceneError

MAX_COORDINATE = 1000.0  # metres
MAX_ROWS = {"posts": 10_000, "walls": 2_000, "walkers": 50}

_REQUIRED_KEYS = ("start", "goal")
_OPTIONAL_KEYS = ("posts", "walls", "walkers", "name", "reference_length")
_MIN_SEGMENT_LENGTH = 1e-6  # metres


@dataclass(frozen=True, eq=False)
class Scene:
    """In the world frame, in metres and radians."""

    start: Pose
    goal: Point
    posts: Array = field(default_factory=lambda: np.empty((0, 3)))  # (n, 3): x, y, radius
    walls: Array = field(default_factory=lambda: np.empty((0, 4)))  # (n, 4): x1, y1, x2, y2
    walkers: Array = field(default_factory=lambda: np.empty((0, 4)))  # (n, 4): the endpoints of pedestrians' routes
    name: str = ""
    reference_length: float | None = None  # metres: the length of the path that BARN's score is measured against
    goal_yaw: float | None = None  # None for any heading

    @property
    def goal_pose(self) -> Goal:
        return self.goal if self.goal_yaw is None else (*self.goal, self.goal_yaw)

    def compute_yaw_error(self, pose: Pose) -> float:
        """Radians between the heading of `pose` and the goal's, or 0 if the goal has none."""
        return float(np.abs(pose_to_local(pose, self.goal_pose)[2:]).sum())

    def get_discs(self, point: Point | Array) -> Array:
        """(n, 3): the posts, and each wall's nearest point to `point` as a disc of radius 0."""
        if not len(self.walls):
            return self.posts
        starts, directions = self.walls[:, :2], self.walls[:, 2:] - self.walls[:, :2]
        fractions = np.clip(((point - starts) * directions).sum(axis=1) / (directions**2).sum(axis=1), 0, 1)
        nearest_points = starts + fractions[:, None] * directions
        return np.concatenate([self.posts, np.column_stack([nearest_points, np.zeros(len(nearest_points))])])

    def compute_clearance(self, point: Point) -> float:
        """Metres from `point` to the nearest post or wall."""
        x, y, radius = self.get_discs(point).T
        return float((np.hypot(x - point[0], y - point[1]) - radius).min(initial=np.inf))

    def compute_body_clearance(self, pose: Pose, body: Footprint) -> float:
        """Metres from `body` at `pose` to the nearest post or wall, negative in contact."""
        # The distance between a polygon and a segment is attained at a vertex of one of them.
        discs = [self.get_discs(vertex) for vertex in to_world(pose, np.vstack([(0, 0), body.vertices]))]
        wall_ends = np.pad(self.walls.reshape(-1, 2), ((0, 0), (0, 1)))
        rows = np.vstack([self.posts, wall_ends, *(each[len(self.posts) :] for each in discs)])
        return float((body.compute_distances(to_local(pose, rows[:, :2])) - rows[:, 2]).min(initial=np.inf))

    def validate_start_clearance(self, body: Footprint) -> "Scene":
        """Return this scene, or raise SceneError if `body` would start in contact."""
        if self.compute_body_clearance(self.start, body) <= 0:
            raise SceneError(f"scene {self.name}: a robot of radius {body.radius:g} m touches an obstacle at the start")
        return self


def load_scene(path: str | os.PathLike[str]) -> Scene:
    """The scene in a JSON or YAML file."""
    path = Path(os.path.expanduser(path))
    try:
        return _parse_scene(load_config_file(path), path.stem)
    except ValueError as error:
        raise SceneError(f"scene {path}: {error}") from None


def _parse_scene(content: Any, default_name: str) -> Scene:
    values = validate_mapping("the scene", content, _REQUIRED_KEYS + _OPTIONAL_KEYS, _REQUIRED_KEYS)
    x, y, yaw = _parse_row("start", values["start"], ("x", "y", "yaw"))
    has_heading = isinstance(values["goal"], list) and len(values["goal"]) == 3
    goal_x, goal_y, *yaws = _parse_row("goal", values["goal"], ("x", "y", "yaw")[: 2 + has_heading])
    goal_yaw = parse_angle("the yaw of goal", yaws[0]) if yaws else None
    posts = _parse_rows("posts", values.get("posts"), ("x", "y", "radius"))
    if len(invalid_indices := np.flatnonzero(posts[:, 2] <= 0)):
        raise ValueError(f"the radius of posts[{invalid_indices[0]}] must be above 0")
    name = values.get("name") or default_name
    if isinstance(name, list | dict):
        raise ValueError("name must be text")
    length = values.get("reference_length")
    if length is not None and (length := parse_float("reference_length", length)) <= 0:
        raise ValueError("reference_length must be above 0")
    walls, routes = (_parse_segments(key, values.get(key)) for key in ("walls", "walkers"))
    start = (x, y, parse_angle("the yaw of start", yaw))
    scene = Scene(start, (goal_x, goal_y), posts, walls, routes, str(name), length, goal_yaw)
    if scene.compute_clearance(scene.goal) < 0:
        raise ValueError("the goal is inside a post")
    return scene


def _parse_segments(key: str, content: Any) -> Array:
    rows = _parse_rows(key, content, ("x1", "y1", "x2", "y2"))
    if len(invalid_indices := np.flatnonzero(np.hypot(*(rows[:, 2:] - rows[:, :2]).T) < _MIN_SEGMENT_LENGTH)):
        raise ValueError(f"{key}[{invalid_indices[0]}] ends where it begins")
    return rows


def _parse_rows(key: str, content: Any, columns: tuple[str, ...]) -> Array:
    content = [] if content is None else content
    if not isinstance(content, list):
        raise ValueError(f"{key} must be a list of [{', '.join(columns)}]")
    if len(content) > MAX_ROWS[key]:
        raise ValueError(f"it has {len(content):,} {key}, more than the limit of {MAX_ROWS[key]:,}")
    rows = [_parse_row(f"{key}[{index}]", row, columns) for index, row in enumerate(content)]
    return np.array(rows).reshape(-1, len(columns))


def _parse_row(name: str, content: Any, columns: tuple[str, ...]) -> list[float]:
    if not isinstance(content, list) or len(content) != len(columns):
        hint = "; write decimals with a point" if isinstance(content, list) and len(content) > len(columns) else ""
        raise ValueError(f"{name} must be {len(columns)} numbers, [{', '.join(columns)}]{hint}")
    values = [parse_float(f"the {column} of {name}", value) for column, value in zip(columns, content, strict=True)]
    if max(map(abs, values)) > MAX_COORDINATE:
        raise ValueError(f"{name} exceeds the limit of {MAX_COORDINATE:g}; lengths are in metres")
    return values
