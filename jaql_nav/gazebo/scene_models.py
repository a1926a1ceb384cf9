"""A scene as Gazebo models, and the updates that turn one scene into the next."""

import math
from typing import NamedTuple

import numpy as np

from jaql_nav.errors import SceneError
from jaql_nav.sim.scene import Scene
from jaql_nav.sim.tasks import POST_RADIUS

ModelPose = tuple[float, float, float, float]  # x, y, z and yaw, in metres and radians

_ORIGIN: ModelPose = (0.0, 0.0, 0.0, 0.0)
_MOVABLE_POST_COUNT = 8
_OBSTACLE_HEIGHT, _WALL_THICKNESS, _GOAL_MARKER_HEIGHT = 0.5, 0.02, 0.002  # metres
_HIDDEN_Z = -5.0  # metres: unused posts and replaced obstacles are below the ground plane
_MAX_OBSTACLE_COUNT = 2000  # cylinders and walls in one scene
_MAX_COORDINATE = 190.0  # metres: the ground plane of worlds/world.sdf extends to 200
_CYLINDER_COLOR, _WALL_COLOR, _GOAL_COLOR = "0.95 0.45 0.1 1", "0.55 0.57 0.6 1", "0.1 0.7 0.3 1"  # RGBA
# Obstacles collide with the robot's chassis, which is its bumper, and not with its wheels.
_OBSTACLE_SURFACE = "<surface><contact><collide_bitmask>0x02</collide_bitmask></contact></surface>"


class SceneUpdate(NamedTuple):
    model_to_remove: str | None  # its name
    poses: dict[str, ModelPose]  # by model name, in the world frame
    sdf_to_create: str | None  # a <model> element


class SceneModelManager:
    """Tracks the models in a world. The 3-inch posts, the goal marker and the robot are moved by setting their poses.

    Walls and other cylinders differ in size between scenes, so they form one static model, which is replaced when they
    change. The old model is moved below the ground and removed one scene later, because removing a model that is in
    contact with the robot can crash Gazebo.
    """

    def __init__(self, scene: Scene) -> None:
        self._static_obstacles_sdf = ""
        self._static_model_count = 0
        self._model_pending_removal: str | None = None
        self._initial_update = self.update_scene(scene, move_robot=False)

    def format_initial_models(self, goal_radius: float) -> str:
        """The SDF of the first scene's models, for a world file."""
        post = _format_cylinder_obstacle("post", 0.0, 0.0, POST_RADIUS)
        marker_geometry = _format_cylinder(goal_radius, _GOAL_MARKER_HEIGHT)
        marker = _format_shape("goal", marker_geometry, _ORIGIN, _GOAL_COLOR, has_collision=False)
        movable_models = [
            _format_model(name, marker if name == "goal" else post, pose)
            for name, pose in self._initial_update.poses.items()
        ]
        return "\n".join([*movable_models, self._initial_update.sdf_to_create or ""])

    def update_scene(self, scene: Scene, move_robot: bool) -> SceneUpdate:
        """Make `scene` the current scene, and return the update that the caller must apply to Gazebo."""
        validate_scene(scene)
        movable_indices = np.flatnonzero(np.isclose(scene.posts[:, 2], POST_RADIUS))[:_MOVABLE_POST_COUNT]
        poses = {f"post_{index}": (float(index), 0.0, _HIDDEN_Z, 0.0) for index in range(_MOVABLE_POST_COUNT)}
        poses |= {f"post_{index}": (x, y, 0.0, 0.0) for index, (x, y, _) in enumerate(scene.posts[movable_indices])}
        poses["goal"] = (*scene.goal, 0.0, 0.0)
        if move_robot:
            poses["robot"] = (*scene.start[:2], 0.0, scene.start[2])

        cylinders = np.delete(scene.posts, movable_indices, axis=0)
        shapes = [_format_cylinder_obstacle(f"cylinder_{index}", *row) for index, row in enumerate(cylinders)]
        shapes += [_format_wall(f"wall_{index}", *row) for index, row in enumerate(scene.walls)]
        obstacles_sdf = "\n".join(shapes)
        model_to_remove, self._model_pending_removal = self._model_pending_removal, None
        if obstacles_sdf == self._static_obstacles_sdf:
            return SceneUpdate(model_to_remove, poses, None)
        if self._static_obstacles_sdf:
            self._model_pending_removal = self._static_model_name
            poses[self._static_model_name] = (0.0, 0.0, _HIDDEN_Z, 0.0)
        self._static_obstacles_sdf = obstacles_sdf
        self._static_model_count += 1  # each model has a new name, because removal is asynchronous
        model_sdf = _format_model(self._static_model_name, obstacles_sdf) if obstacles_sdf else None
        return SceneUpdate(model_to_remove, poses, model_sdf)

    @property
    def _static_model_name(self) -> str:
        return f"static_obstacles_{self._static_model_count}"


def validate_scene(scene: Scene) -> None:
    """Raise SceneError if Gazebo cannot simulate `scene`."""
    if len(scene.walkers):
        raise SceneError(f"scene {scene.name}: only the built-in simulator supports 'walkers'")
    if len(scene.posts) + len(scene.walls) > _MAX_OBSTACLE_COUNT:
        raise SceneError(f"scene {scene.name}: Gazebo is limited to {_MAX_OBSTACLE_COUNT:,} posts and walls")
    if max(map(abs, (*scene.start[:2], *scene.goal))) > _MAX_COORDINATE:
        raise SceneError(
            f"scene {scene.name}: in Gazebo the start and goal must be within {_MAX_COORDINATE:g} m of the origin"
        )


def format_sdf_document(model_sdf: str) -> str:
    return f'<sdf version="1.7">{model_sdf}</sdf>'


def format_pose(pose: ModelPose) -> str:
    x, y, z, yaw = pose
    return f"{x:.6f} {y:.6f} {z:.6f} 0 0 {yaw:.6f}"


def _format_model(name: str, shapes_sdf: str, pose: ModelPose = _ORIGIN) -> str:
    link = f'<link name="link">{shapes_sdf}</link>'
    return f'<model name="{name}"><static>true</static><pose>{format_pose(pose)}</pose>{link}</model>'


def _format_shape(name: str, geometry: str, pose: ModelPose, color: str, has_collision: bool = True) -> str:
    shape = f"<pose>{format_pose(pose)}</pose><geometry>{geometry}</geometry>"
    material = f"<material><ambient>{color}</ambient><diffuse>{color}</diffuse></material>"
    visual = f'<visual name="{name}_visual">{shape}{material}</visual>'
    return f'{visual}<collision name="{name}">{shape}{_OBSTACLE_SURFACE}</collision>' if has_collision else visual


def _format_cylinder(radius: float, length: float) -> str:
    return f"<cylinder><radius>{radius:g}</radius><length>{length:g}</length></cylinder>"


def _format_cylinder_obstacle(name: str, x: float, y: float, radius: float) -> str:
    geometry = _format_cylinder(radius, _OBSTACLE_HEIGHT)
    return _format_shape(name, geometry, (x, y, _OBSTACLE_HEIGHT / 2, 0.0), _CYLINDER_COLOR)


def _format_wall(name: str, x1: float, y1: float, x2: float, y2: float) -> str:
    geometry = f"<box><size>{math.hypot(x2 - x1, y2 - y1):g} {_WALL_THICKNESS} {_OBSTACLE_HEIGHT}</size></box>"
    pose = ((x1 + x2) / 2, (y1 + y2) / 2, _OBSTACLE_HEIGHT / 2, math.atan2(y2 - y1, x2 - x1))
    return _format_shape(name, geometry, pose, _WALL_COLOR)
