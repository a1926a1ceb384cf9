"""Random scenes for each task, scaled to the robot. Each starts at the origin, and most have the goal on the x axis.

The literals in each generator are its geometry, in metres and radians.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise

import numpy as np
from numpy.random import Generator

from jaql_nav.common.geometry import Array
from jaql_nav.errors import SceneError
from jaql_nav.profile import Profile
from jaql_nav.sim.scene import Scene

POST_RADIUS = 0.0381  # metres: the 3-inch posts of the published experiment

_REFERENCE_SIZE = 0.5  # metres of radius plus turning or stopping distance, up to which the scale is 1
_MAX_ATTEMPTS_PER_POST = 100


def make_scene(task: str, profile: Profile, rng: Generator) -> Scene:
    return replace(TASKS[validate_task(task)](profile, rng), name=task)


def validate_task(task: str) -> str:
    if task not in TASKS:
        raise SceneError(f"unknown task '{task}'; the tasks are: {', '.join(TASKS)}")
    return task


def _compute_scene_scale(profile: Profile) -> float:
    """1 for a small robot. It grows with the footprint, and with the turning radius or stopping distance."""
    turning_radius = profile.speed / profile.max_turn_rate
    return max(1.0, (profile.radius + max(turning_radius, profile.speed * profile.stop_time)) / _REFERENCE_SIZE)


def _make_open_scene(profile: Profile, rng: Generator) -> Scene:
    """No obstacle, and the goal in any direction."""
    distance = profile.goal_radius + _compute_scene_scale(profile) * rng.uniform(1.3, 3.0)
    return Scene((0.0, 0.0, rng.uniform(-math.pi, math.pi)), (distance, 0.0))


def _make_near_scene(profile: Profile, rng: Generator) -> Scene:
    """The goal so close that it may lie inside the turning circle."""
    return Scene((0.0, 0.0, rng.uniform(-math.pi, math.pi)), (profile.goal_radius + rng.uniform(0.1, 0.8), 0.0))


def _make_post_scene(profile: Profile, rng: Generator) -> Scene:
    """One post between the start and the goal."""
    distance = profile.goal_radius + _compute_scene_scale(profile) * rng.uniform(2.2, 3.2)
    post = (distance * rng.uniform(0.45, 0.6), profile.radius * rng.uniform(-1, 1), POST_RADIUS)
    return Scene((0.0, 0.0, rng.uniform(-1.5, 1.5)), (distance, 0.0), np.array([post]))


def _make_clutter_scene(profile: Profile, rng: Generator) -> Scene:
    """Eight posts."""
    scale = _compute_scene_scale(profile)
    scene = Scene((0.0, 0.0, rng.uniform(-1.5, 1.5)), (profile.goal_radius + scale * rng.uniform(4.0, 5.0), 0.0))
    return _add_random_posts(scene, 8, scale * np.array([[0.8, -1.2], [3.8, 1.2]]), profile, rng)


def _make_room_scene(profile: Profile, rng: Generator) -> Scene:
    """Four walls, a partition with a doorway, and three posts."""
    scale = _compute_scene_scale(profile)
    left, right, max_y, partition_x = -1.2 * scale, 5.2 * scale, 2.0 * scale, rng.uniform(1.7, 2.3) * scale
    door_y, half_width = rng.uniform(-1.1, 1.1) * scale, profile.radius + 0.3 * scale
    walls = _connect_corners([(left, -max_y), (right, -max_y), (right, max_y), (left, max_y), (left, -max_y)])
    walls += [
        (partition_x, -max_y, partition_x, door_y - half_width),
        (partition_x, door_y + half_width, partition_x, max_y),
    ]
    goal = (rng.uniform(3.6, 4.3) * scale, rng.uniform(-1.1, 1.1) * scale)
    scene = Scene((0.0, 0.0, rng.uniform(-math.pi, math.pi)), goal, walls=np.array(walls))
    return _add_random_posts(scene, 3, np.array([[0.0, -max_y], [right, max_y]]), profile, rng)


def _make_trap_scene(profile: Profile, rng: Generator) -> Scene:
    """A U-shaped dead end that opens toward the start."""
    scale = _compute_scene_scale(profile)
    front, depth, half_width, offset = scale * rng.uniform([1.0, 1.0, 0.7, -0.3], [1.4, 1.6, 1.1, 0.3])
    back, low, high = front + depth, offset - half_width, offset + half_width
    walls = _connect_corners([(front, low), (back, low), (back, high), (front, high)])
    goal = (float(back + profile.goal_radius + scale * rng.uniform(0.8, 1.3)), 0.0)
    return Scene((0.0, 0.0, rng.uniform(-0.8, 0.8)), goal, walls=np.array(walls))


def _make_people_scene(profile: Profile, rng: Generator) -> Scene:
    """Two pedestrians cross the line from the start to the goal, and one walks along it."""
    distance = profile.goal_radius + _compute_scene_scale(profile) * rng.uniform(4.0, 5.0)
    routes = []
    for fraction in rng.uniform([0.25, 0.55], [0.45, 0.8]):
        x, x_offset, side = fraction * distance, rng.uniform(-0.5, 0.5), rng.choice([-1, 1])
        routes.append((x - x_offset, side * rng.uniform(2, 4), x + x_offset, -side * rng.uniform(2, 4)))
    routes.append((distance + rng.uniform(1, 3), rng.uniform(-0.5, 0.5), -rng.uniform(2, 3), rng.uniform(-0.5, 0.5)))
    return Scene((0.0, 0.0, rng.uniform(-0.8, 0.8)), (distance, 0.0), walkers=np.array(routes))


def _make_doorway_scene(profile: Profile, rng: Generator) -> Scene:
    """A closed room whose doorway is 0.2 m wider than the body, and the goal outside it."""
    size, half_width = 1.0 + 3 * profile.radius, _get_side_extent(profile) + 0.1
    door_y, goal_y = size * rng.uniform(-0.4, 0.4, 2)
    corners = [(size, door_y + half_width), (size, size), (-size, size), (-size, -size), (size, -size)]
    walls = _connect_corners([*corners, (size, door_y - half_width)])
    return Scene((0.0, 0.0, rng.uniform(-math.pi, math.pi)), (2 * size, goal_y), walls=np.array(walls))


def _make_dead_end_scene(profile: Profile, rng: Generator) -> Scene:
    """The start faces the end of a corridor that is 0.24 m wider than the body, and the goal is outside it."""
    front, half_width = profile.body.vertices[:, 0].max() + profile.body.padding, _get_side_extent(profile) + 0.12
    end, entrance = front + 0.3, -profile.radius - rng.uniform(0.5, 1.0)
    walls = _connect_corners([(entrance, -half_width), (end, -half_width), (end, half_width), (entrance, half_width)])
    goal = (entrance + rng.uniform(-1.5, 0.5), rng.choice([-1, 1]) * (1.0 + 3 * profile.radius))
    return Scene((0.0, 0.0, rng.uniform(-0.03, 0.03)), goal, walls=np.array(walls))


def _make_parking_scene(profile: Profile, rng: Generator) -> Scene:
    """A goal pose in a bay that is 0.44 m wider than the body, facing in or out."""
    depth, half_width = profile.radius + 0.3, _get_side_extent(profile) + 0.22
    x, y = depth + 2 * profile.radius + rng.uniform(1.0, 2.0), rng.uniform(-1.5, 1.5)
    left, right, low, high = x - depth, x + depth, y - half_width, y + half_width
    walls = _connect_corners(
        [(left, low - 1), (left, low), (right, low), (right, high), (left, high), (left, high + 1)]
    )
    start = (0.0, 0.0, rng.uniform(-math.pi, math.pi))
    return Scene(start, (x, y), walls=np.array(walls), goal_yaw=float(rng.choice([0.0, math.pi])))


def _get_side_extent(profile: Profile) -> float:
    return float(np.abs(profile.body.vertices[:, 1]).max() + profile.body.padding)


def _connect_corners(corners: list[tuple[float, float]]) -> list[tuple[float, ...]]:
    """The walls of the polyline through `corners`."""
    return [(*start, *end) for start, end in pairwise(corners)]


def _add_random_posts(scene: Scene, count: int, bounds: Array, profile: Profile, rng: Generator) -> Scene:
    """Add up to `count` posts within `bounds` (2, 2), with clearance to pass each, and around the start and goal."""
    scale = _compute_scene_scale(profile)
    for x, y in rng.uniform(bounds[0], bounds[1], size=(_MAX_ATTEMPTS_PER_POST * count, 2)):
        if (
            scene.compute_clearance((x, y)) > POST_RADIUS + 2 * profile.radius + 0.25 * scale
            and math.dist((x, y), scene.start[:2]) > 0.9 * scale
            and math.dist((x, y), scene.goal) > profile.goal_radius + 0.5 * scale
        ):
            scene = replace(scene, posts=np.vstack([scene.posts, (x, y, POST_RADIUS)]))
        if len(scene.posts) == count:
            break
    return scene


TASKS: dict[str, Callable[[Profile, Generator], Scene]] = {
    "open": _make_open_scene,
    "near": _make_near_scene,
    "post": _make_post_scene,
    "clutter": _make_clutter_scene,
    "room": _make_room_scene,
    "trap": _make_trap_scene,
    "people": _make_people_scene,
    "doorway": _make_doorway_scene,
    "dead_end": _make_dead_end_scene,
    "parking": _make_parking_scene,
}
