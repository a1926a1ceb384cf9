"""Count contacts when the collision monitor filters the commands of a policy that ignores obstacles.

    python -m bench.reliability.collision_monitor [--runs 1000] [ROBOT...]

Half the episodes are in `clutter` and half in `room`. An episode is 3 m of commanded driving, and continues after the
monitor has stopped the robot. It starts facing a near post, so that almost every episode needs the monitor.
"""

import argparse
import math
import sys
from dataclasses import replace

import numpy as np

from jaql_nav.common.geometry import Velocity
from jaql_nav.perception.pose_buffer import PoseBuffer
from jaql_nav.perception.scan import ProcessedScan
from jaql_nav.profile import list_built_in_profiles, load_profile
from jaql_nav.safety.collision_monitor import CollisionMonitor
from jaql_nav.sim.robot import SimulatedRobot
from jaql_nav.sim.tasks import make_scene

TASKS = ("clutter", "room")
COMMANDED_DISTANCE = 3.0  # metres
MEAN_TURN_DURATION = 0.5  # seconds between changes of a random turn
MIN_START_CLEARANCE = 0.15  # metres


def sample_start_facing_post(scene, profile, rng):
    """A copy of `scene` whose start pose faces one of its posts."""
    while True:
        x, y, _ = rng.choice(scene.posts)
        bearing, distance = rng.uniform(0, math.tau), profile.radius + rng.uniform(0.3, 0.8)
        start = (x - distance * math.cos(bearing), y - distance * math.sin(bearing), bearing + rng.uniform(-0.4, 0.4))
        if scene.compute_clearance(start[:2]) > profile.radius + MIN_START_CLEARANCE:
            return replace(scene, start=start)


def run_open_loop_episode(profile, task, turns_randomly, rng):
    """Returns whether the robot made contact, and whether the monitor changed a command."""
    robot = SimulatedRobot(profile, sample_start_facing_post(make_scene(task, profile, rng), profile, rng), rng)
    poses = PoseBuffer(profile)
    monitor, turn, was_filtered = CollisionMonitor(profile, poses), 0.0, False
    for _ in range(round(COMMANDED_DISTANCE / profile.speed_limit / profile.control_period)):
        if turns_randomly and rng.random() < profile.control_period / MEAN_TURN_DURATION:
            turn = np.clip(rng.uniform(-1.3, 1.3), -1, 1) * profile.max_turn_rate
        poses.add(robot.t, robot.odometry)
        monitor.update_scan(ProcessedScan(robot.scan(), profile.laser), poses.latest)
        command, reason = monitor.filter_command(robot.t, Velocity(profile.speed_limit, turn))
        was_filtered |= reason is not None
        robot.advance(command, profile.control_period)
    return bool(robot.contacts), was_filtered


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("robots", nargs="*", default=list_built_in_profiles())
    parser.add_argument("--runs", dest="episode_count", type=int, default=1000)
    options = parser.parse_args()
    has_failed = False
    for robot in options.robots:
        profile = load_profile(robot)
        for policy, turns_randomly in (("straight", False), ("random", True)):
            results = [
                run_open_loop_episode(profile, TASKS[seed % len(TASKS)], turns_randomly, np.random.default_rng(seed))
                for seed in range(options.episode_count)
            ]
            contact_count, filtered_count = np.sum(results, axis=0)
            has_failed |= bool(contact_count)
            summary = f"{contact_count} contacts in {len(results)} episodes; commands filtered in {filtered_count}"
            print(f"{robot:12}{policy:10}{summary}", flush=True)
    sys.exit(has_failed)


if __name__ == "__main__":
    main()
