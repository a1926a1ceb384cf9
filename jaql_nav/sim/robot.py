"""A simulated robot in a scene."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from jaql_nav.common.geometry import (
    ZERO_VELOCITY,
    Array,
    Pose,
    Velocity,
    pose_to_local,
    pose_to_world,
    require_finite,
    to_local,
)
from jaql_nav.perception.scan import Scan
from jaql_nav.profile import Profile
from jaql_nav.sim.base import SimulatedBase
from jaql_nav.sim.hardware import Dynamics, Lidar, get_default_hardware
from jaql_nav.sim.laser import simulate_scan
from jaql_nav.sim.pedestrians import Pedestrians
from jaql_nav.sim.scene import Scene

_MAX_PHYSICS_STEP = 0.025  # seconds
_MIN_APPROACH_SPEED = 0.01  # m/s toward a pedestrian, for a contact to count as the robot's


class Contact(NamedTuple):
    t: float
    is_pedestrian: bool  # or else a post or wall
    is_approaching: bool  # whether the robot was moving toward the obstacle


class SimulatedRobot:
    """Starts at rest at the scene's start. Like many real bases, it has no command timeout.

    Attributes:
        t: seconds since the start.
        pose, velocity: the ground truth. The pose is in the scene's frame.
        odometry: the pose from wheel odometry. It drifts, and keeps integrating while an obstacle blocks the robot.
        goal: the scene's goal in the odometry frame, as it was at the start.
        bumped: whether there was any contact during the latest `advance`.
        contacts: one entry for the start of each contact.
    """

    def __init__(
        self,
        profile: Profile,
        scene: Scene,
        rng: np.random.Generator,
        dynamics: Dynamics | None = None,
        lidar: Lidar | None = None,
        odometry: Pose | None = None,
    ) -> None:
        default_dynamics, default_lidar = get_default_hardware(profile)
        self.profile, self.scene, self._rng = profile, scene.validate_start_clearance(profile.body), rng
        self._base, self.lidar = SimulatedBase(dynamics or default_dynamics), lidar or default_lidar
        self.pedestrians = Pedestrians(scene.walkers, profile.radius)
        self.t, self.pose = 0.0, scene.start
        self.odometry = odometry or scene.start
        self.goal = pose_to_world(self.odometry, pose_to_local(scene.start, scene.goal_pose))
        self.bumped = self._is_in_contact = False
        self.contacts: list[Contact] = []
        self._command_queue = deque([(-math.inf, ZERO_VELOCITY)])  # each with the time at which it takes effect
        # The odometry's distance scale error, rotation scale error and heading drift.
        self._errors: list[float] = (self.dynamics.odometry_error * rng.uniform(-1, 1, 3)).tolist()

    @property
    def dynamics(self) -> Dynamics:
        """Assign it to change the base during an episode."""
        return self._base.dynamics

    @dynamics.setter
    def dynamics(self, dynamics: Dynamics) -> None:
        self._base.dynamics = dynamics

    @property
    def velocity(self) -> Velocity:
        return self._base.velocity

    def scan(self) -> Scan:
        """Simulate one scan from the current pose."""
        discs = np.concatenate([self.scene.posts, self.pedestrians.discs])
        return simulate_scan(self.pose, discs, self.scene.walls, self.profile.laser, self.lidar, self._rng)

    def surroundings(self) -> tuple[Array, Array]:
        """`get_ground_truth` for the current pose, including the pedestrians."""
        return get_ground_truth(self.scene, self.pose, self.pedestrians.discs)

    def advance(self, command: tuple[float, float], duration: float) -> None:
        """Send `command` (m/s, rad/s), and simulate for `duration` seconds, which may be of any length."""
        queue = self._command_queue
        queue.append((self.t + self.dynamics.delay, Velocity(*require_finite("command", command, 2))))
        self.bumped, end_time = False, self.t + duration
        while end_time - self.t > 1e-9:
            while len(queue) > 1 and queue[1][0] <= self.t + 1e-9:
                queue.popleft()
            next_command_time = queue[1][0] if len(queue) > 1 else end_time
            self._step_physics(queue[0][1], min(_MAX_PHYSICS_STEP, end_time - self.t, next_command_time - self.t))

    def _step_physics(self, command: Velocity, dt: float) -> None:
        distance, rotation = self._base.advance(command, dt)
        distance_error, rotation_error, drift = self._errors
        measured_rotation = rotation * (1 + rotation_error) + distance * drift / 2
        self.odometry = _integrate_pose(self.odometry, distance * (1 + distance_error), measured_rotation)
        self.t += dt
        self.pedestrians.advance(self.t, dt, self.pose[:2])
        pose = _integrate_pose(self.pose, distance, rotation)
        contact = self._detect_contact(pose)
        if contact and not self._is_in_contact:
            self.contacts.append(contact)
        self._is_in_contact = contact is not None
        self.bumped |= self._is_in_contact
        if not (contact and contact.is_approaching):
            self.pose = pose
        elif self.profile.body.is_disc:  # which can still rotate
            self.pose = (*self.pose[:2], pose[2])

    def _detect_contact(self, pose: Pose) -> Contact | None:
        body = self.profile.body
        if self.scene.compute_clearance(pose[:2]) < body.radius and self.scene.compute_body_clearance(pose, body) < 0:
            return Contact(self.t, is_pedestrian=False, is_approaching=True)
        for x, y, radius in self.pedestrians.discs:
            if body.compute_distances(to_local(pose, (x, y))[None])[0] < radius:
                approach_speed = self.velocity.speed * math.cos(math.atan2(y - pose[1], x - pose[0]) - pose[2])
                return Contact(self.t, is_pedestrian=True, is_approaching=approach_speed > _MIN_APPROACH_SPEED)
        return None


def get_ground_truth(scene: Scene, pose: Pose, *extra_discs: Array) -> tuple[Array, Array]:
    """The goal (2,) or (3,), and the obstacles (n, 3) as x, y and radius, in the base frame of a robot at `pose`."""
    discs = np.concatenate([scene.get_discs(pose[:2]), *extra_discs])
    return pose_to_local(pose, scene.goal_pose), np.column_stack([to_local(pose, discs[:, :2]), discs[:, 2]])


def _integrate_pose(pose: Pose, distance: float, rotation: float) -> Pose:
    x, y, yaw = pose
    mean_yaw = yaw + rotation / 2
    final_yaw = math.remainder(yaw + rotation, math.tau)
    return x + distance * math.cos(mean_yaw), y + distance * math.sin(mean_yaw), final_yaw
