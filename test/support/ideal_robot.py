"""A simulated robot with no delay, lag, gain error or odometry error, for comparisons with closed forms."""

from dataclasses import replace

import numpy as np

from jaql_nav.sim.hardware import Dynamics
from jaql_nav.sim.robot import SimulatedRobot
from jaql_nav.sim.scene import Scene
from test.support.profiles import load_constant_speed_profile

BURGER = load_constant_speed_profile("burger")
EMPTY_SCENE = Scene((0.0, 0.0, 0.0), (3.0, 0.0))

_IDEAL_DYNAMICS = Dynamics(delay=0, lag=0, speed_gain=1, turn_gain=1, odometry_error=0)


def make_ideal_robot(scene=EMPTY_SCENE, seed=0, **dynamics_overrides):
    return SimulatedRobot(BURGER, scene, np.random.default_rng(seed), replace(_IDEAL_DYNAMICS, **dynamics_overrides))
