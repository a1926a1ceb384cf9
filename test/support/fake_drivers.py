"""A fake robot and gamepad that communicate over real DDS, and behave as real drivers do."""

import math
import threading
import time
from collections import deque, namedtuple
from dataclasses import replace

import numpy as np
from geometry_msgs.msg import PoseStamped, Twist, TwistStamped
from nav_msgs.msg import Odometry
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Joy
from std_msgs.msg import Bool, Empty, Header

from jaql_nav.common.geometry import ZERO_VELOCITY, to_world
from jaql_nav.common.message_fields import stamp_to_seconds, velocity_from_message
from jaql_nav.control.gamepad import load_layout
from jaql_nav.profile import load_profile
from jaql_nav.ros.common import topics
from jaql_nav.ros.common.messages import make_pose, make_scan, make_stamp
from jaql_nav.sim.laser import simulate_scan
from jaql_nav.sim.robot import SimulatedRobot
from jaql_nav.sim.scene import Scene

DRIVER_PERIOD = 0.05  # seconds: odometry and the gamepad publish at 20 Hz
POST_RADIUS = 0.038  # metres

FakeLaser = namedtuple("FakeLaser", "frame mount lidar")  # a frame_id, a LaserConfig and a Lidar

_MAX_COMMAND_AGE = 0.5  # seconds
_INITIAL_ODOMETRY = (3.0, -2.0, 0.5)


class FakeGamepad:
    """Repeats its state with a new stamp, as the joy nodes do, and sends no neutral message when it is disconnected.

    Attributes:
        array_lengths: the numbers of axes and buttons that it sends.
        frozen_stamp: if set, the stamp of every message.
        publish_time: the steady time of the latest message.
    """

    def __init__(self, harness, gamepad=""):
        """By default, it has the layout of the harness's robot."""
        self._harness, self.layout = harness, load_layout(gamepad, str(harness.parameters.get("robot", "")))
        self.reset()
        self.publish_count, self.publish_time = 0, 0.0
        self._lock, self._publisher = threading.Lock(), harness.create_publisher(topics.JOY)
        harness.node.create_timer(DRIVER_PERIOD, self.publish_state)

    def reset(self):
        self.stick, self.pressed_buttons, self.is_connected, self.frozen_stamp = (0.0, 0.0), frozenset(), True, None
        self.array_lengths = (self.layout.axis_counts[-1], self.layout.button_counts[-1])

    def publish_state(self):
        with self._lock:
            if self.is_connected:
                axis_count, button_count = self.array_lengths
                axes = [*map(float, self.stick[::-1]), *[0.0] * 8][:axis_count]
                buttons = [int(index in self.pressed_buttons) for index in range(button_count)]
                self.publish_count, self.publish_time = self.publish_count + 1, time.monotonic()
                header = Header(stamp=make_stamp(self.frozen_stamp or time.time()))
                self._publisher.publish(Joy(header=header, axes=axes, buttons=buttons))

    def press_deadman(self):
        self._set_button(self.layout.deadman_button, is_pressed=True)

    def release_deadman(self):
        self._set_button(self.layout.deadman_button, is_pressed=False)

    def click_button(self, action):
        """Press and release the button of an OperatorAction."""
        self._set_button(self.layout.action_buttons[action], is_pressed=True)
        self._set_button(self.layout.action_buttons[action], is_pressed=False)

    def _set_button(self, index, is_pressed):
        """Returns once the new state has been published three times."""
        self.pressed_buttons = self.pressed_buttons | {index} if is_pressed else self.pressed_buttons - {index}
        self.publish_state()
        target_count = self.publish_count + 2
        self._harness.wait_until(lambda: self.publish_count >= target_count or not self.is_connected)


class FakeRobot:
    """Its base keeps the last command indefinitely, and ignores a stamped command that is over half a second old.

    Attributes:
        simulation: the SimulatedRobot. Hold `lock` to modify it.
        lasers: the FakeLasers that publish on `scan`, or None for the one laser of `simulation`.
        disabled_topics: the names of the topics that are not published.
        frozen_stamp_topics: the names of the topics whose stamp does not advance.
        stamp_offsets: seconds added to the stamps, by topic name.
        message_mutators: a function that is called with each message before it is published, by topic name.
        scan_delay_steps: the driver periods between taking a scan and publishing it.
        override_command: a command that the base executes instead of the one that it received.
        should_pause: a function that is called before each step, and returns whether to skip it.
        received_commands: the steady time and the value of each command that the base accepted.
        publish_times: the steady time of the latest message, by topic name.
    """

    def __init__(
        self,
        harness,
        robot,
        command_type=Twist,
        qos=topics.RELIABLE,
        real_time_factor=None,
        dynamics=None,
        remappings=None,
        lasers=None,
    ):
        """With a `real_time_factor`, it publishes /clock. `remappings` maps default topic names to others."""
        self._harness, self.profile = harness, load_profile(robot)
        self._real_time_factor, self._dynamics = real_time_factor, dynamics
        self.lasers, self._laser_rng = lasers, np.random.default_rng(0)
        self.command, self.received_commands, self.publish_times = ZERO_VELOCITY, [], {}
        self.lock, self.simulation, self.t, self._step_count = threading.RLock(), None, 100.0, 0
        self._stamps, self._command_subscription = {}, None
        self.scan_delay_steps, self._pending_scans = 2, deque()
        self.should_pause, self.is_clock_published = lambda: False, True
        self._carried_publisher = harness.create_publisher(topics.CARRIED)
        self.reset()
        remappings = remappings or {}
        self._publishers = {
            topic.name: harness.create_publisher(topic._replace(name=remappings.get(topic.name, topic.name)), qos)
            for topic in (topics.SCAN, topics.ODOM, topics.BUMPER)
        }
        self._goal_publisher = harness.create_publisher(topics.GOAL_POSE)
        self._clock_publisher = harness.node.create_publisher(Clock, "/clock", 1) if real_time_factor else None
        self.set_command_type(command_type)
        harness.node.create_timer(DRIVER_PERIOD / (real_time_factor or 1), self._step_simulation)

    def reset(self):
        self.disabled_topics, self.frozen_stamp_topics = {"bumper"}, set()
        self.stamp_offsets, self.message_mutators, self.override_command = {}, {}, None
        self.set_scene()

    def set_scene(self, posts=(), laser=None, lidar=None, dynamics=None):
        """Put it among `posts` (x, y) in its base frame, and publish `jaql/carried`. Odometry is unchanged."""
        scene = Scene((0.0, 0.0, 0.0), (9.0, 9.0), np.array([(x, y, POST_RADIUS) for x, y in posts]).reshape(-1, 3))
        profile = replace(self.profile, laser=laser or self.profile.laser)
        with self.lock:
            odometry = self.simulation.odometry if self.simulation else _INITIAL_ODOMETRY
            rng = np.random.default_rng(0)
            self.simulation = SimulatedRobot(profile, scene, rng, dynamics or self._dynamics, lidar, odometry)
            self._pending_scans.clear()
            self.publish_carried()

    def publish_carried(self):
        self._carried_publisher.publish(Empty())

    def set_command_type(self, command_type):
        """Subscribe to cmd_vel with this type, or unsubscribe if it is None."""
        self._pending_command_types = (command_type,)  # applied by the executor's thread

    def get_time(self):
        return self.t if self._real_time_factor else time.time()

    def send_goal(self, x, y, frame="odom", yaw=0.0):
        """If `yaw` is None, the quaternion is all zeros."""
        pose = make_pose(x, y, yaw or 0.0)
        if yaw is None:
            pose.orientation.w = 0.0
        self._goal_publisher.publish(PoseStamped(header=Header(frame_id=frame), pose=pose))

    def send_relative_goal(self, x, y=0.0):
        """Send a goal, given in the base frame, until the learner node reports it."""
        goal = to_world(self.simulation.odometry, (x, y)).tolist()

        def try_send_goal():
            self.send_goal(*goal)
            time.sleep(DRIVER_PERIOD)
            status = self._harness.status
            return status and status.goal and math.dist(status.goal, goal) < 1e-6

        self._harness.wait_until(try_send_goal, "the goal to be accepted")

    @property
    def is_moving(self):
        return self.command != ZERO_VELOCITY

    def has_moved_since(self, command_index):
        return any(command != ZERO_VELOCITY for _, command in self.received_commands[command_index:])

    def _on_command(self, message):
        is_stamped = isinstance(message, TwistStamped)
        if not is_stamped or self.get_time() - stamp_to_seconds(message.header.stamp) < _MAX_COMMAND_AGE:
            self.command = velocity_from_message(message)
            self.received_commands.append((time.monotonic(), self.command))

    def _update_command_subscription(self):
        if self._pending_command_types:
            (command_type,), self._pending_command_types, node = self._pending_command_types, (), self._harness.node
            if self._command_subscription:
                node.destroy_subscription(self._command_subscription)
            self._command_subscription = command_type and node.create_subscription(
                command_type, topics.CMD_VEL, self._on_command, 10
            )

    def _step_simulation(self):
        self._update_command_subscription()
        if self.should_pause():
            return
        with self.lock:
            self.simulation.advance(self.override_command or self.command, DRIVER_PERIOD)
            self.t, self._step_count = self.t + DRIVER_PERIOD, self._step_count + 1
            odometry = Odometry(header=self._make_header("odom", "odom"), child_frame_id="base_link")
            odometry.pose.pose = make_pose(*self.simulation.odometry)
            self._publish_message("odom", odometry)
            self._publish_message("bumper", Bool(data=self.simulation.bumped))
            if self._step_count % round(self.profile.control_period / DRIVER_PERIOD) == 0:
                for frame, scan in self._simulate_scans():
                    self._pending_scans.append((self._step_count, make_scan(self._make_header("scan", frame), scan)))
            while self._pending_scans and self._step_count - self._pending_scans[0][0] >= self.scan_delay_steps:
                self._publish_message("scan", self._pending_scans.popleft()[1])
            if self._clock_publisher and self.is_clock_published:
                self._clock_publisher.publish(Clock(clock=make_stamp(self.t)))

    def _simulate_scans(self):
        """The frame and the Scan of each laser."""
        if self.lasers is None:
            return [("laser", self.simulation.scan())]
        pose, scene = self.simulation.pose, self.simulation.scene
        return [
            (frame, simulate_scan(pose, scene.posts, scene.walls, mount, lidar, self._laser_rng))
            for frame, mount, lidar in self.lasers
        ]

    def _make_header(self, topic, frame):
        if topic not in self.frozen_stamp_topics:
            self._stamps[topic] = self.get_time() + self.stamp_offsets.get(topic, 0.0)
        return Header(stamp=make_stamp(self._stamps[topic]), frame_id=frame)

    def _publish_message(self, topic, message):
        if topic not in self.disabled_topics:
            if mutate_message := self.message_mutators.get(topic):
                mutate_message(message)
            self.publish_times[topic] = time.monotonic()
            self._publishers[topic].publish(message)
