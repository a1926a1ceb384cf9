import math
from dataclasses import replace

import numpy as np
import pytest

from jaql_nav.sim.laser import cast_rays
from test.support.ideal_robot import EMPTY_SCENE


def march_ray(scene, angle, max_range=9):
    """The range from the origin by sphere tracing, which is independent of `cast_rays`."""
    distance, direction = 0.0, np.array([np.cos(angle), np.sin(angle)])
    while distance < max_range and (clearance := scene.compute_clearance(distance * direction)) > 1e-6:
        distance += clearance
    return distance if distance < max_range else math.inf


@pytest.mark.parametrize("seed", range(3))
def test_ray_casting_matches_ray_marching(seed):
    rng = np.random.default_rng(seed)
    posts = rng.uniform([-3, -3, 0.05], [3, 3, 0.3], (12, 3))
    scene = replace(EMPTY_SCENE, posts=posts[np.hypot(*posts[:, :2].T) > 0.5], walls=rng.uniform(-3, 3, (3, 4)))
    angles, yaw = np.linspace(4, -2, 60), rng.uniform(-3, 3)
    expected = [march_ray(scene, yaw + angle) for angle in angles]
    assert cast_rays((0, 0, yaw), angles, scene.posts, scene.walls) == pytest.approx(expected, abs=1e-3)
