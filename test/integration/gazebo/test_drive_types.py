"""The physics of each drive type, commanded directly through the bridge."""

import math
import re

import numpy as np
import pytest
from geometry_msgs.msg import Twist, Vector3
from std_msgs.msg import Bool

from jaql_nav.common.geometry import pose_to_local, wrap_angle
from jaql_nav.gazebo.world import world_sdf
from jaql_nav.profile import load_profile
from jaql_nav.ros.common import topics
from jaql_nav.sim.scene import Scene
from test.support.ros_simulation import SimulationHarness

COMMAND_DURATION = 2.0  # simulated seconds


class BaseHarness(SimulationHarness):
    """Gazebo and the bridge, with no robot nodes and no rendering."""

    def start_base(self, profile, scene):
        sdf = world_sdf(profile, scene, real_time_factor=5)
        sdf = re.sub(r'<plugin filename="gz-sim-sensors-system".*?</plugin>', "", sdf, flags=re.DOTALL)
        (self.directory / "world.sdf").write_text(sdf)
        self._command_publisher = self.create_publisher(topics.Topic(topics.CMD_VEL, Twist, topics.RELIABLE))
        self.start_process("gazebo", ["gz", "sim", "-s", "-r", "world.sdf"])
        self.start_nodes("gazebo_bridge")
        self.wait_until(self._command_publisher.get_subscription_count, "the bridge")
        self.wait_for_simulated_time(1.0)

    def send_command(self, speed, turn):
        self._command_publisher.publish(Twist(linear=Vector3(x=float(speed)), angular=Vector3(z=float(turn))))

    def measure_motion(self, speed, turn):
        """From rest to rest: the true and the odometry displacement, and the true steady speed and turn rate."""
        start_time = self.t
        self.send_command(speed, turn)
        self.wait_for_simulated_time(COMMAND_DURATION / 2)
        steady_time = self.t
        self.wait_for_simulated_time(0.2)
        t = self.t
        x, y, yaw = pose_to_local(self.true_poses[steady_time], self.true_poses[t])
        velocity = np.array([math.copysign(math.hypot(x, y), x), wrap_angle(yaw)]) / (t - steady_time)
        self.wait_for_simulated_time(COMMAND_DURATION / 2 - 0.2)
        self.send_command(0, 0)
        self.wait_for_simulated_time(1.2)
        t = self.t
        return *(pose_to_local(poses[start_time], poses[t]) for poses in (self.true_poses, self.odometry)), velocity


@pytest.mark.parametrize("robot", ["burger", "jackal", "car"])
def test_base_follows_commands_and_odometry_tracks_the_true_pose(robot, tmp_path):
    profile = load_profile(robot)
    speed, turn = profile.speed, profile.max_turn_rate
    commands = [(0, turn), (speed, turn / 2), (-speed, turn / 2), (profile.max_speed, -turn), (profile.max_speed, 0)]
    with BaseHarness(tmp_path) as simulation:
        simulation.start_base(profile, Scene((0.0, 0.0, 0.0), (3.0, 0.0)))
        for command in commands:
            true_motion, odometry_motion, velocity = simulation.measure_motion(*command)
            position_error = math.dist(true_motion[:2], odometry_motion[:2])
            yaw_error = wrap_angle(odometry_motion[2] - true_motion[2])
            expected_velocity = (0, 0) if robot == "car" and not command[0] else command
            assert velocity == pytest.approx(expected_velocity, abs=0.03), command
            assert position_error < 0.005 + 0.015 * abs(command[0]) * COMMAND_DURATION, command
            assert abs(yaw_error) < math.radians(1.5), command


@pytest.mark.parametrize("robot", ["burger", "rosbot", "car"])
def test_bumper_reports_contacts_at_the_front_and_rear_of_the_footprint(robot, tmp_path):
    profile = load_profile(robot)
    rear, front = profile.body.vertices[:, 0].min() - 0.3, profile.body.vertices[:, 0].max() + 0.3
    scene = Scene((0.0, 0.0, 0.0), (0.0, 3.0), walls=np.array([(x, -1, x, 1) for x in (rear, front)]))
    with BaseHarness(tmp_path) as simulation:
        contacts = []
        simulation.create_subscription(topics.Topic("jaql/touching", Bool, topics.RECENT), contacts.append)
        simulation.start_base(profile, scene)
        for direction in (1, -1):
            simulation.send_command(0.1 * direction, 0)
            simulation.wait_until(lambda sign=direction: sign * simulation.true_pose[0] > 0, "the robot to move")
            simulation.wait_for_simulated_time(0.2)
            assert direction == -1 or not contacts
            contacts.clear()
            simulation.wait_until(lambda: contacts, "a contact", timeout=30)
            simulation.send_command(0, 0)
            simulation.wait_for_simulated_time(0.3)
            assert direction * simulation.true_pose[0] == pytest.approx(0.29, abs=0.01)  # walls are 0.02 m thick
