"""Run one episode of a pipeline in the built-in simulator."""

import math

import numpy as np

from jaql_nav.common.enums import Mode
from jaql_nav.common.geometry import ZERO_VELOCITY
from jaql_nav.control.pipeline import Pipeline
from jaql_nav.sim.episode import EpisodeResult, EpisodeSpec, classify_outcome
from jaql_nav.sim.hardware import Dynamics, Lidar
from jaql_nav.sim.robot import SimulatedRobot
from jaql_nav.sim.scene import Scene
from jaql_nav.sim.tasks import make_scene
from jaql_nav.sim.teacher import ScriptedTeacher
from jaql_nav.storage.episode import Origin, use_origin

_MAX_ODOMETRY_OFFSET = 50.0  # metres: the odometry origin is random
_COAST_TIME_CONSTANTS = 5


def play(
    navigator: Pipeline,
    spec: EpisodeSpec,
    scene_or_task: str | Scene,
    dynamics: Dynamics | None = None,
    lidar: Lidar | None = None,
    max_stick_deflection: float = 1.0,
) -> EpisodeResult:
    """Run `spec` in a scene, or in a new scene of a task. `navigator` gets only what a real robot would have."""
    profile, rng = navigator.profile, spec.make_rng()
    scene = scene_or_task if isinstance(scene_or_task, Scene) else make_scene(scene_or_task, profile, rng)
    x, y = rng.uniform(-_MAX_ODOMETRY_OFFSET, _MAX_ODOMETRY_OFFSET, 2).tolist()
    robot = SimulatedRobot(profile, scene, rng, dynamics, lidar, odometry=(x, y, rng.uniform(-math.pi, math.pi)))
    teacher = ScriptedTeacher(profile, rng, math.copysign(1, robot.dynamics.turn_gain), max_stick_deflection)

    with use_origin(Origin.SIMULATED):
        navigator.begin(spec.mode, robot.goal)
    path = []
    while True:
        path.append(robot.pose)
        stick = teacher.stick(*robot.surroundings()) if spec.mode == Mode.TEACH else None
        step = navigator.step(robot.t, robot.odometry, robot.scan(), stick, robot.bumped)
        if step.outcome is not None:
            break
        robot.advance((step.speed, step.turn), profile.control_period)
    navigator.end()

    duration = robot.t
    # A contact while coasting to a stop also counts.
    dynamics = robot.dynamics
    braking_time = abs(robot.velocity.speed) / dynamics.acceleration
    robot.advance(ZERO_VELOCITY, dynamics.delay + braking_time + _COAST_TIME_CONSTANTS * dynamics.lag)
    outcome = classify_outcome(step.outcome, bool(robot.contacts), scene, (path[-1], robot.pose), profile)
    return EpisodeResult(scene, outcome, duration, np.array([*path, robot.pose]), robot.contacts)
