"""The goal_memory node: stores the goal in the odometry frame, and warns when drift requires marking it again."""

import math
import time

import numpy as np
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Odometry
from visualization_msgs.msg import MarkerArray

from jaql_nav.common.enums import OperatorAction
from jaql_nav.common.geometry import Goal, require_finite, to_world
from jaql_nav.control.input_monitor import HEARTBEAT_PERIOD
from jaql_nav.errors import InputError
from jaql_nav.perception.goal_tracker import DRIFT_LIMIT, GoalTracker
from jaql_nav.perception.pose_buffer import PoseBuffer
from jaql_nav.ros.common import markers, tf, topics
from jaql_nav.ros.common.messages import make_goal, parse_odometry, parse_pose
from jaql_nav.ros.common.node import ERROR, OK, WARN, JaqlNode, spin_node
from jaql_nav.safety.watchdog import SensorWatchdog

_DRIFT_WARNING = "odometry may have drifted: drive to the true position and mark the goal again"
_ODOMETRY_TIMEOUT_MARGIN = 0.5  # seconds beyond the guard node's timeout
_MARKER_PERIOD = 0.5  # seconds
_MARKER_HEIGHT = 0.01  # metres


class GoalMemoryNode(JaqlNode):
    def __init__(self) -> None:
        super().__init__("goal_memory")
        self._poses = PoseBuffer(self.profile)
        self._tracker = GoalTracker(self._poses)
        self._uses_heading = self.declare_static_parameter("goal_heading", False)
        self._transforms = tf.subscribe_to_transforms(self, include_dynamic=True)
        self._odometry_watchdog = SensorWatchdog(self.declare_timeout_margin() + _ODOMETRY_TIMEOUT_MARGIN)
        self._odometry_frame = ""
        self._no_goal_message = "there is no goal: drive to it and mark it, or send one on goal_pose"
        self._goal_publisher = self.create_topic_publisher(topics.GOAL)
        self._marker_publisher = self.create_topic_publisher(topics.MARKERS)
        self.create_topic_subscription(topics.ODOM, self._on_odometry)
        self.create_topic_subscription(topics.CARRIED, lambda _: self._invalidate_goal("the robot was carried"))
        self.create_topic_subscription(topics.GOAL_POSE, self._on_goal_pose)
        self.create_trigger_service(OperatorAction.MARK_GOAL, self._mark_goal)
        self.create_steady_timer(HEARTBEAT_PERIOD, self._publish_goal)
        self.create_steady_timer(_MARKER_PERIOD, self._publish_markers)

    def _on_odometry(self, message: Odometry) -> None:
        try:
            t, pose = parse_odometry(message)
        except InputError:
            return
        if not self._odometry_watchdog.record_message(time.monotonic(), t):
            return
        frame = self._odometry_frame = message.header.frame_id.lstrip("/")
        p, q = message.pose.pose.position, message.pose.pose.orientation
        self._transforms.set_transform(frame, message.child_frame_id, (p.x, p.y, p.z), (q.x, q.y, q.z, q.w))
        previous_goal = self._tracker.goal
        self._poses.add(t, pose)  # a jump clears the tracker
        self._tracker.update_drift()
        if self._tracker.goal != previous_goal:
            self._invalidate_goal("odometry jumped")

    def _invalidate_goal(self, cause: str) -> None:
        self._tracker.clear()
        self._no_goal_message = f"{cause}, so the goal is lost: mark or send it again"
        self._publish_goal()

    def _on_goal_pose(self, message: PoseStamped) -> None:
        try:
            self._tracker.set_goal(self._transform_to_odometry_frame(message))
        except InputError as error:
            self._invalidate_goal("a new goal was refused")  # or the next episode would drive to the previous goal
            return self.update_diagnostic("goal_pose", ERROR, f"goal refused: {error}")
        self._publish_goal()
        self.update_diagnostic("goal_pose", OK, f"goal accepted from the frame '{message.header.frame_id}'")

    def _transform_to_odometry_frame(self, message: PoseStamped) -> Goal:
        """Uses the latest transform, because RViz may stamp a goal with another clock."""
        source, target, position = message.header.frame_id, self._odometry_frame, message.pose.position
        point = require_finite("goal", (position.x, position.y, position.z), 3)
        self._require_odometry()
        if not source:
            raise InputError(f"it has no frame_id; set it to '{target}'")
        matrix = self._transforms.lookup_transform(target, source, time.monotonic())
        if matrix is None:
            cause = "" if tf.TFMessage else "tf2_msgs is not installed, so "
            raise InputError(f"{cause}TF does not connect '{source}' to '{target}'; use that as the fixed frame")
        x, y, _, _ = matrix @ (*point, 1.0)
        q = message.pose.orientation
        if not self._uses_heading or not any((q.x, q.y, q.z, q.w)):
            return x, y
        yaw = parse_pose(message.pose)[2]
        heading_x, heading_y = matrix[:2, :2] @ (math.cos(yaw), math.sin(yaw))
        return x, y, math.atan2(heading_y, heading_x)

    def _mark_goal(self) -> str:
        self._require_odometry()
        self._tracker.set_goal_to_current_position(self._uses_heading)
        self._publish_goal()
        return "the goal is the current " + ("pose" if self._uses_heading else "position")

    def _require_odometry(self) -> None:
        if self._odometry_watchdog.is_timed_out(time.monotonic()):
            raise InputError("odom is not being received")

    def _publish_goal(self) -> None:
        tracker, goal = self._tracker, self._tracker.goal
        message = make_goal(goal)
        message.header.stamp, message.header.frame_id = self.get_clock().now().to_msg(), self._odometry_frame
        self._goal_publisher.publish(message)
        if goal is None:
            return self.update_diagnostic("goal", WARN, self._no_goal_message)
        values = {"metres_since_marked": round(tracker.distance_travelled, 1), "drift": round(tracker.drift, 2)}
        if tracker.drift > DRIFT_LIMIT:
            self.update_diagnostic("goal", WARN, _DRIFT_WARNING, values)
        else:
            self.update_diagnostic("goal", OK, f"the goal is at x {goal[0]:.2f}, y {goal[1]:.2f}", values)

    def _publish_markers(self) -> None:
        frame, goal = self._odometry_frame, self._tracker.goal
        if not frame:
            return
        if goal is None:
            goal_markers = [markers.make_deletion(frame, namespace) for namespace in ("goal", "drift", "heading")]
        else:
            has_drifted = self._tracker.drift > DRIFT_LIMIT
            color = markers.ORANGE if has_drifted else markers.GREEN
            text = f"{self._tracker.distance_travelled:.0f} m since marked" + ": mark it again" * has_drifted
            position = goal[0], goal[1]
            heading = to_world((*position, goal[-1]), np.array([(0, 0), (2 * self.profile.goal_radius, 0)]))
            goal_markers = [
                markers.make_cylinder(frame, "goal", 0, position, self.profile.goal_radius, _MARKER_HEIGHT, color),
                markers.make_label(frame, "drift", position, text, color),
                markers.make_line(frame, "heading", heading if len(goal) == 3 else heading[:0], color),
            ]
        self._marker_publisher.publish(MarkerArray(markers=goal_markers))


def main() -> None:
    spin_node(GoalMemoryNode)


if __name__ == "__main__":
    main()
