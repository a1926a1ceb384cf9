"""Thirty episodes operated only through the gamepad, over ROS, on a fake robot with 2% odometry error.

    python -m bench.reliability.gamepad_episodes [ROBOT] [ignore]

Odometry overestimates every distance and rotation by 2%, and its yaw drifts by 0.01 rad per metre. The scripted
operator marks the goal again at each drift warning, or never with `ignore`. There is no simulator node.
"""

import math
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np

from jaql_nav.common.enums import Mode
from jaql_nav.ros.common.node import WARN
from test.support.fake_drivers import POST_RADIUS
from test.support.robot_harness import RobotHarness
from test.support.scripted_operator import ScriptedOperator

MODES = [Mode.TEACH] * 2 + [Mode.PRACTISE] * 28
ODOMETRY_ERRORS = [0.02, 0.02, 0.02]  # fractions of distance and of rotation, and twice the yaw drift in rad/m
GOAL_TOLERANCE = 0.5  # metres from the true goal
HARNESS_OPTIONS = {"robot_options": {"real_time_factor": 6}, "patience": 5.0, "use_sim_time": True}


def has_drift_warning(harness):
    """While there is a goal, the goal_memory node warns only about drift."""
    diagnostic = harness.diagnostics.get("goal_memory: goal")
    return diagnostic is not None and diagnostic.level == WARN and harness.status.goal is not None


def run_episodes(harness, ignores_drift_warning):
    rng, simulation, goal_errors, mark_count = np.random.default_rng(0), harness.robot.simulation, [], 0
    operator = ScriptedOperator(harness, harness.gamepad, simulation.profile, lambda: (simulation.t, simulation.pose))
    operator.enable_motion()
    true_goal = operator.mark_goal()
    harness.wait_until(lambda: not has_drift_warning(harness), "the diagnostic of the marked goal")
    for number, mode in enumerate(MODES, start=1):
        if not ignores_drift_warning and has_drift_warning(harness):
            operator.drive_to(true_goal)
            operator.mark_goal()
            mark_count += 1
        angle, distance = rng.uniform(-math.pi, math.pi), rng.uniform(2, 3)
        start = np.add(true_goal, (distance * math.cos(angle), distance * math.sin(angle)))
        operator.drive_to(start)
        operator.turn_toward(true_goal)
        operator.posts = np.array([[*((start + true_goal) / 2 + rng.normal(0, 0.1, 2)), POST_RADIUS]])
        simulation.scene = replace(simulation.scene, posts=operator.posts)
        outcome = operator.run_episode(mode, true_goal)
        simulation.scene = replace(simulation.scene, posts=np.empty((0, 3)))
        goal_errors.append(math.dist(operator.position, true_goal))
        print(f"{number:2} {mode:8} {outcome:12} {goal_errors[-1]:.2f} m from the true goal", flush=True)
    pass_count = sum(error < GOAL_TOLERANCE for error in goal_errors)
    print(
        f"{pass_count} of {len(goal_errors)} within {GOAL_TOLERANCE} m; maximum {max(goal_errors):.2f} m; "
        f"marked again {mark_count} times\n{len(simulation.contacts)} contacts"
    )


def main(robot="rosbot", ignore=""):
    with tempfile.TemporaryDirectory() as directory, RobotHarness(Path(directory), robot, **HARNESS_OPTIONS) as harness:
        harness.prepare_nodes().enable_lockstep()  # so that the machine's load does not add to the command delay
        with patch.object(harness.robot.simulation, "_errors", ODOMETRY_ERRORS):
            run_episodes(harness, ignores_drift_warning=bool(ignore))


if __name__ == "__main__":
    main(*sys.argv[1:])
