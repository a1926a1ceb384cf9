"""A simulated robot behind the collision monitor alone, with no learner."""

import numpy as np

from jaql_nav.common.geometry import Velocity
from jaql_nav.perception.pose_buffer import PoseBuffer
from jaql_nav.perception.scan import ProcessedScan
from jaql_nav.perception.scan_source import ScanSource
from jaql_nav.safety.collision_monitor import CollisionMonitor
from jaql_nav.sim.robot import SimulatedRobot
from jaql_nav.sim.scene import Scene


def build_scene(posts=(), walls=(), pedestrians=()):
    segments = (np.reshape(rows, (-1, 4)) for rows in (walls, pedestrians))
    return Scene((0, 0, 0), (9, 9), np.reshape(posts, (-1, 3)), *segments)


class CollisionMonitorHarness:
    def __init__(self, profile, scene, dynamics=None, lidar=None, seed=0, robot_type=SimulatedRobot):
        self.profile, self.poses = profile, PoseBuffer(profile)
        self.monitor, self.scan_source = CollisionMonitor(profile, self.poses), ScanSource(profile, self.poses)
        self.robot = robot_type(profile, scene, np.random.default_rng(seed), dynamics, lidar)

    def hold_command(self, speed, turn, duration, distort_scan=lambda scan: scan):
        """Request one command for `duration` seconds, and return the filtered commands."""
        robot, results = self.robot, []
        for _ in range(round(duration / self.profile.control_period)):
            self.poses.add(robot.t, robot.odometry)
            scan = ProcessedScan(distort_scan(robot.scan()), self.profile.laser)
            if scan_pose := self.scan_source.process(scan).pose:
                self.monitor.update_scan(scan, scan_pose)
            results.append(self.monitor.filter_command(robot.t, Velocity(speed, turn)))
            robot.advance(results[-1].command, self.profile.control_period)
        return results

    @property
    def clearance(self):
        return self.robot.scene.compute_clearance(self.robot.pose[:2]) - self.profile.radius
