import math
from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

from jaql_nav.profile import list_built_in_profiles, load_profile
from jaql_nav.sim.tasks import TASKS, make_scene
from test.support.ideal_robot import BURGER, EMPTY_SCENE, make_ideal_robot


@pytest.mark.parametrize("profile_name", list_built_in_profiles())
@pytest.mark.parametrize("task", TASKS)
def test_free_space_connects_the_start_and_the_goal(task, profile_name):
    profile = load_profile(profile_name)
    scene = make_scene(task, profile, np.random.default_rng(1))
    assert math.dist(scene.start[:2], scene.goal) > profile.goal_radius
    assert len(scene.posts) == {"post": 1, "clutter": 8, "room": 3}.get(task, 0)
    assert scene.compute_body_clearance((*scene.goal, scene.goal_yaw or 0.0), profile.body) > 0.05
    if task in ("doorway", "dead_end", "parking"):  # sized by the body's width, and not by its bounding circle
        cell_size, half_width = 0.09, np.abs(profile.body.vertices[:, 1]).max() + profile.body.padding
    else:
        cell_size, half_width = profile.radius, profile.radius
    margin = 1.0 + 6 * profile.radius
    xs, ys = (
        cell_size * np.arange((min(0, goal) - margin) // cell_size, (max(0, goal) + margin) // cell_size)
        for goal in scene.goal
    )
    regions, _ = ndimage.label([[scene.compute_clearance((x, y)) > half_width + 0.05 for y in ys] for x in xs])
    start_region, goal_region = (
        regions[np.abs(xs - x).argmin(), np.abs(ys - y).argmin()] for x, y in (scene.start[:2], scene.goal)
    )
    assert start_region == goal_region != 0


@pytest.mark.parametrize("task", ["post", "trap"])
def test_straight_line_to_the_goal_is_blocked(task):
    for seed in range(10):
        scene = make_scene(task, BURGER, np.random.default_rng(seed))
        robot = make_ideal_robot(replace(scene, start=EMPTY_SCENE.start))
        robot.advance((1.0, 0.0), scene.goal[0])
        assert robot.bumped
