"""A world is a source of scenes: a task name, a scene file, or a glob pattern of scene files."""

import glob
import os
from collections.abc import Sequence

import numpy as np

from jaql_nav.errors import SceneError
from jaql_nav.profile import Profile
from jaql_nav.sim.scene import Scene, load_scene
from jaql_nav.sim.tasks import TASKS, make_scene


def list_scene_files(world: str) -> list[str]:
    """The sorted paths of the scene files of `world`, which are none if it is a task."""
    if world in TASKS:
        return []
    path = os.path.expanduser(world)
    files = [path] if os.path.isfile(path) else sorted(glob.glob(path))
    if not files:
        raise SceneError(f"world '{world}' matches no scene file, and is not one of: {', '.join(TASKS)}")
    return files


def draw_scene(world: str, profile: Profile, seed: Sequence[int]) -> Scene:
    """Sample a scene deterministically from `seed`. Its last element indexes the files of `world`, cyclically."""
    files = list_scene_files(world)
    if files:
        scene = load_scene(files[seed[-1] % len(files)])
    else:
        scene = make_scene(world, profile, np.random.default_rng(seed))
    return scene.validate_start_clearance(profile.body)


def load_and_validate_scenes(world: str, profile: Profile) -> list[Scene]:
    """Each file's scene, or one scene of a task, so that an invalid scene raises SceneError before training starts."""
    return [draw_scene(world, profile, [index]) for index in range(len(list_scene_files(world)) or 1)]
