"""Teaching episodes with the faults of real robots. Each fault function alters the robot after a control period."""

import math
from dataclasses import replace

import numpy as np

from jaql_nav.common.enums import Mode
from jaql_nav.sim.robot import SimulatedRobot
from jaql_nav.sim.tasks import make_scene
from jaql_nav.sim.teacher import ScriptedTeacher
from jaql_nav.storage.episode import Origin, use_origin

_FAULT_START_TIME = 3.0  # seconds
_MAX_EPISODE_DURATION = 15.0  # seconds


def inject_lift(robot, previous_pose, previous_odometry):
    """The unloaded wheels turn slightly faster and with no lag, and the odometry integrates them."""
    robot.dynamics = replace(robot.dynamics, lag=0.01, speed_gain=1.05, turn_gain=1.05)
    robot.pose = previous_pose


def inject_wheel_slip(robot, previous_pose, previous_odometry):
    """The robot is stationary. The odometry integrates the wheels' distance, and takes its heading from a gyro."""
    robot.pose, robot.odometry = previous_pose, (*robot.odometry[:2], previous_odometry[2])


def inject_stall(robot, previous_pose, previous_odometry):
    robot.pose, robot.odometry = previous_pose, previous_odometry


def inject_odometry_jump(robot, previous_pose, previous_odometry):
    if robot.t < _FAULT_START_TIME + 0.3:
        robot.odometry = (robot.odometry[0] + 2.0, *robot.odometry[1:])


def inject_external_steering(robot, previous_pose, previous_odometry):
    robot.dynamics = replace(robot.dynamics, bias=5 * math.sin(1.3 * robot.t), turn_gain=-0.3)


FAULTS = (inject_lift, inject_wheel_slip, inject_stall, inject_odometry_jump, inject_external_steering)


def record_faulty_episode(navigator, fault, seed=0):
    """Teach one episode of the `post` task, with `fault`, which is one of FAULTS."""
    profile, rng = navigator.profile, np.random.default_rng(seed)
    robot, teacher = SimulatedRobot(profile, make_scene("post", profile, rng), rng), ScriptedTeacher(profile, rng)
    with use_origin(Origin.SIMULATED):  # the origin of the valid episodes from `play`
        navigator.begin(Mode.TEACH, robot.goal)
    while robot.t < _MAX_EPISODE_DURATION and navigator.episode.outcome is None:
        step = navigator.step(robot.t, robot.odometry, robot.scan(), teacher.stick(*robot.surroundings()))
        previous_pose, previous_odometry = robot.pose, robot.odometry
        robot.advance((step.speed, step.turn), profile.control_period)
        if robot.t > _FAULT_START_TIME:
            fault(robot, previous_pose, previous_odometry)
    navigator.end()
