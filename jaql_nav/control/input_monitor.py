"""The learner node's latest input from each other node, and the watchdogs of those inputs."""

from jaql_nav.common.enums import InputSource
from jaql_nav.common.geometry import Array, Goal, Pose, to_local, to_world
from jaql_nav.control.joystick import Stick, is_in_dead_zone
from jaql_nav.mapping.obstacles import NO_OBSTACLES, Obstacles
from jaql_nav.perception.pose_buffer import PoseBuffer
from jaql_nav.safety.watchdog import Watchdog

HEARTBEAT_PERIOD = 0.1  # seconds

# In seconds. The learner is checked first, because if it has stalled then every other input has timed out too.
# Odometry and obstacles have longer timeouts than the guard node's sensors, so that it reports the root cause.
_TIMEOUTS = {
    InputSource.LEARNER: 0.4,
    InputSource.GUARD: 2.5,  # it replies once each control period
    InputSource.ODOMETRY: 0.6,
    InputSource.OBSTACLE_EXTRACTOR: 1.1,
    InputSource.GOAL_MEMORY: 0.5,
    InputSource.JOYSTICK_TEACHER: 0.5,
}
_OPTIONAL_SOURCES = (InputSource.LEARNER, InputSource.JOYSTICK_TEACHER)  # these time out only once received


class InputMonitor:
    """Every `now` is in seconds on a steady clock, and every `t` is on odometry's clock.

    Attributes:
        goal: in the odometry frame.
        is_recentre_required: whether the stick is ignored between episodes until it returns to its dead zone.
    """

    def __init__(self, poses: PoseBuffer, timeout_margin: float = 0.0) -> None:
        self._watchdogs = {source: Watchdog(timeout + timeout_margin) for source, timeout in _TIMEOUTS.items()}
        self.poses = poses
        self.goal: Goal | None = None
        self.stick: Stick | None = None
        self.is_recentre_required = False
        self._obstacles = NO_OBSTACLES
        self._obstacles_pose: Pose = (0.0, 0.0, 0.0)
        # In the odometry frame. A robot that may reverse has no usable obstacles until it has received them.
        self._unseen_points = None if poses.profile.max_reverse_speed else NO_OBSTACLES.unseen_points
        self._is_bumper_pressed = self._has_bumper_event = False

    def record_heartbeat(self, now: float, source: InputSource) -> None:
        self._watchdogs[source].record_message(now, stamp=now)

    def on_odometry(self, now: float, t: float, pose: Pose) -> None:
        if self._watchdogs[InputSource.ODOMETRY].record_message(now, stamp=t):
            self.poses.add(t, pose)

    def on_obstacles(self, now: float, t: float, obstacles: Obstacles) -> None:
        if self.poses.latest is not None and self._unseen_points is not None:
            self.record_heartbeat(now, InputSource.OBSTACLE_EXTRACTOR)
            self._obstacles, self._obstacles_pose = obstacles, self.poses.interpolate_pose(t)

    def on_unseen_points(self, t: float, points: Array) -> None:
        if self.poses.latest is not None:
            self._unseen_points = to_world(self.poses.interpolate_pose(t), points)

    def on_goal(self, now: float, goal: Goal | None) -> None:
        self.record_heartbeat(now, InputSource.GOAL_MEMORY)
        self.goal = goal

    def on_stick(self, now: float, stick: Stick | None) -> None:
        self.record_heartbeat(now, InputSource.JOYSTICK_TEACHER)
        self.stick = stick
        self.is_recentre_required &= not self._is_stick_centred

    def on_bumper(self, is_pressed: bool) -> None:
        self._is_bumper_pressed = is_pressed
        self._has_bumper_event |= is_pressed

    def find_timed_out_input(self, now: float) -> InputSource | None:
        """The first input that has timed out. Each call is the learner node's own heartbeat."""
        timed_out = [
            source
            for source, watchdog in self._watchdogs.items()
            if watchdog.is_timed_out(now) and (watchdog.has_received or source not in _OPTIONAL_SOURCES)
        ]
        self.record_heartbeat(now, InputSource.LEARNER)
        return timed_out[0] if timed_out else None

    def consume_bumper_event(self) -> bool:
        """Whether the bumper has been pressed since the previous call."""
        has_event, self._has_bumper_event = self._has_bumper_event, self._is_bumper_pressed
        return has_event

    def get_obstacles(self, pose: Pose) -> Obstacles:
        """The latest obstacles, in the base frame of a robot at `pose`."""
        obstacles = self._obstacles.transform(self._obstacles_pose, pose)
        if self._unseen_points is None:
            return obstacles
        return obstacles._replace(unseen_points=to_local(pose, self._unseen_points))

    def require_recentre(self) -> None:
        """Ignore the stick until it returns to its dead zone, so that the robot stops when an episode ends."""
        self.is_recentre_required = not self._is_stick_centred

    def get_teleop_input(self) -> Stick | None:
        """The stick, if it may drive the robot between episodes."""
        return None if self.is_recentre_required else self.stick

    @property
    def _is_stick_centred(self) -> bool:
        return self.stick is None or is_in_dead_zone(self.stick)
