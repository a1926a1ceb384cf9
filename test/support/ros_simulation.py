"""A complete simulation, started with `python -m jaql_nav.bringup` and observed through its ROS interfaces."""

import contextlib
import json
import math
import sys
import time
from pathlib import Path

from rcl_interfaces.srv import SetParametersAtomically
from rclpy.parameter import Parameter
from sensor_msgs.msg import Joy
from std_msgs.msg import Header

from jaql_nav.common.geometry import to_local, to_world
from jaql_nav.control.gamepad import DEFAULT_LAYOUT, load_layout
from jaql_nav.ros.common import topics
from jaql_nav.ros.common.messages import make_stamp, parse_odometry
from jaql_nav.ros.simulation.scene_manager import TRUE_POSE
from test.support.ros_harness import RosHarness

# Faster than the built-in robots, so that tests are short.
FAST_PROFILE = """
{radius: 0.15, speed: 0.4, max_turn_rate: 2.0, control_period: 0.1, goal_radius: 0.2, stop_time: 0.6,
 laser: {x: 0.05, yaw: 0.0, min_range: 0.12}}
"""


class SimulationHarness(RosHarness):
    """The name of the bringup process is "supervisor".

    Attributes:
        true_poses, odometry: poses by simulated time, if `record_poses`.
        t: the latest time that is in both.
    """

    def __init__(self, directory, record_poses=True):
        super().__init__(directory)
        self.true_poses, self.odometry, self.t = {}, {}, None
        if record_poses:
            self.create_subscription(TRUE_POSE, lambda message: self._record_pose(self.true_poses, message))
            self.create_subscription(topics.ODOM, lambda message: self._record_pose(self.odometry, message))

    def _record_pose(self, poses, message):
        stamp, pose = parse_odometry(message)
        t = round(stamp, 3)
        poses[t] = pose
        if t in self.true_poses and t in self.odometry:
            self.t = t

    @property
    def true_pose(self):
        return self.true_poses[self.t]

    def start_simulation(self, launch_name, **arguments):
        defaults = {"real_time_factor": 25, "results": "results.json"}
        if launch_name == "gazebo":
            defaults["timeout"] = 60
        assignments = [f"{name}:={value}" for name, value in (defaults | arguments).items()]
        self.start_process("supervisor", [sys.executable, "-m", "jaql_nav.bringup", launch_name, *assignments])

    def wait_for_results(self, timeout=600):
        """The trainer's results, once the simulation has exited successfully."""
        assert self.wait_for_exit("supervisor", timeout) == 0, self.read_log("supervisor")
        return json.loads((self.directory / "results.json").read_text())

    def wait_for_goal(self):
        """The learner node's goal, in the odometry frame, once poses are also being recorded."""
        return self.wait_until(lambda: self.t and self.status and self.status.goal, "a goal", timeout=180)

    def wait_for_simulated_time(self, duration):
        end_time = self.wait_until(lambda: self.t, "the first pose") + duration
        self.wait_until(lambda: self.t >= end_time, f"{duration:g} s of simulated time")

    def list_processes(self):
        """The command line of each running process of this simulation, by process ID."""
        variable, commands = f"GZ_PARTITION={self.env['GZ_PARTITION']}\0".encode(), {}
        for directory in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if variable in (directory / "environ").read_bytes():
                    commands[int(directory.name)] = (directory / "cmdline").read_bytes().decode().replace("\0", " ")
        return commands

    def find_process_id(self, command_substring):
        return next(pid for pid, command in self.list_processes().items() if command_substring in command)

    def set_scene_parameters(self, world, seed=(0,)):
        client = self.node.create_client(SetParametersAtomically, "simulator/set_parameters_atomically")
        self.wait_until(client.service_is_ready, "the simulator")
        parameters = [Parameter("world", value=str(world)), Parameter("scene_seed", value=list(seed))]
        request = SetParametersAtomically.Request(parameters=[parameter.to_parameter_msg() for parameter in parameters])
        self.wait_until(client.call_async(request).done, "the parameters to be set")
        self.node.destroy_client(client)

    def load_next_scene(self):
        """Call `jaql/new_scene`, and return the learner node's new goal in the scene's frame."""
        previous_goal = self.wait_for_goal()
        response = self.call_service("new_scene")
        assert response.success, response.message
        self.wait_until(lambda: self.status.goal not in (None, previous_goal), "the new goal")
        self.wait_for_simulated_time(0.2)
        t = self.t
        return to_world(self.true_poses[t], to_local(self.odometry[t], self.status.goal))

    def start_gamepad(self):
        """Publish the stick and the pressed button periodically, as the joy nodes do."""
        self._stick, self._pressed_button = (0.0, 0.0), None
        publisher = self.create_publisher(topics.JOY)

        def publish_joy():
            forward, turn = self._stick
            buttons = [int(index == self._pressed_button) for index in range(21)]
            header = Header(stamp=make_stamp(time.time()))
            publisher.publish(Joy(header=header, axes=[turn, forward, *[0.0] * 4], buttons=buttons))

        self.node.create_timer(0.02, publish_joy)

    def press_button(self, action):
        self.wait_until(lambda: self.get_diagnostic_message("joystick_teacher: gamepad"), "the gamepad's diagnostic")
        previous_status = self.status
        self._pressed_button = load_layout(DEFAULT_LAYOUT).action_buttons[action]
        self.wait_until(lambda: self.status != previous_status, f"{action} to take effect")
        self._pressed_button = None

    def steer_toward(self, position, until):
        """Steer toward `position`, in the scene's frame, until the predicate `until` is true."""

        def update_stick():
            x, y = to_local(self.true_pose, position)
            bearing = math.atan2(y, x)
            self._stick = (float(abs(bearing) < 0.5), max(-1.0, min(1.0, 1.5 * bearing)))
            return until()

        self.wait_until(update_stick, f"the drive to {position}", timeout=180)
        self._stick = (0.0, 0.0)

    def drive_to(self, position):
        self.steer_toward(position, until=lambda: math.dist(self.true_pose[:2], position) < 0.15)
        self.wait_until(self._is_stationary, "the robot to stop")

    def _is_stationary(self):
        previous_pose = self.true_pose
        self.wait_for_simulated_time(0.6)
        return math.dist(previous_pose, self.true_pose) < 1e-3
