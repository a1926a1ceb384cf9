import math
from dataclasses import replace

import numpy as np
import pytest

from jaql_nav.control.joystick import compute_episode_command
from jaql_nav.sim.hardware import Dynamics
from jaql_nav.sim.robot import SimulatedRobot
from jaql_nav.sim.tasks import make_scene
from jaql_nav.sim.teacher import ScriptedTeacher
from test.support.profiles import load_constant_speed_profile

BURGER = load_constant_speed_profile("burger")
TIMEOUT = 60  # simulated seconds


def run_teacher(profile, seed, steering_sign=1.0):
    """Whether the teacher reached the goal without contact, and its commands (n, 2)."""
    rng = np.random.default_rng(seed)
    robot = SimulatedRobot(profile, make_scene("post", profile, rng), rng, Dynamics(turn_gain=steering_sign))
    teacher, commands = ScriptedTeacher(profile, rng, steering_sign), []
    while math.dist(robot.pose[:2], robot.scene.goal) > profile.goal_radius:
        commands.append(compute_episode_command(profile, teacher.stick(*robot.surroundings())))
        robot.advance(commands[-1], profile.control_period)
        if robot.t >= TIMEOUT or robot.contacts:
            return False, np.array(commands)
    return True, np.array(commands)


@pytest.mark.parametrize("steering_sign", [1.0, -1.0])
def test_teacher_reaches_the_goal_with_turns_in_both_directions(steering_sign):
    results = [run_teacher(BURGER, seed, steering_sign) for seed in range(10)]
    assert sum(is_success for is_success, _ in results) >= 9
    for _, commands in results:
        assert commands[:, 1].min() < -0.2 and commands[:, 1].max() > 0.2
        assert (commands[:, 0] == BURGER.speed).all()


def test_teacher_varies_speed_if_the_profile_has_max_speed():
    is_success, commands = run_teacher(replace(BURGER, max_speed=0.22), seed=0)
    assert is_success
    assert np.ptp(commands[:, 0]) > 0.1
