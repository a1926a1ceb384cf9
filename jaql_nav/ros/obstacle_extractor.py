"""The obstacle_extractor node: from scans to cylinders and surface points in the base frame."""

from nav_msgs.msg import Odometry
from sensor_msgs.msg import LaserScan
from std_msgs.msg import Header
from visualization_msgs.msg import MarkerArray

from jaql_nav.common.geometry import Array, Pose, to_world
from jaql_nav.errors import InputError
from jaql_nav.mapping.obstacles import NO_OBSTACLES, ObstacleExtractor
from jaql_nav.perception.pose_buffer import PoseBuffer
from jaql_nav.ros.common import markers, topics
from jaql_nav.ros.common.messages import make_point_cloud, make_stamp, parse_odometry
from jaql_nav.ros.common.node import JaqlNode, spin_node
from jaql_nav.ros.common.scan_input import ScanInput

_MARKER_NAMESPACE = "posts"
_MARKER_HEIGHT = 0.3  # metres


class ObstacleExtractorNode(JaqlNode):
    """Its map is cleared by an odometry jump and by `jaql/carried`. It skips invalid input; the guard node logs it."""

    def __init__(self) -> None:
        super().__init__("obstacle_extractor")
        self._poses = PoseBuffer(self.profile)
        self._scan_input, self._extractor = ScanInput(self, self._poses), ObstacleExtractor(self._poses)
        self._marker_count = 0
        self._odometry_frame = ""
        self._obstacle_publisher = self.create_topic_publisher(topics.OBSTACLES)
        self._unseen_publisher = self.create_topic_publisher(topics.UNSEEN)
        self._marker_publisher = self.create_topic_publisher(topics.MARKERS)
        self.create_topic_subscription(topics.ODOM, self._on_odometry)
        self.create_topic_subscription(topics.CARRIED, lambda _: self._poses.report_jump())
        self.create_topic_subscription(topics.SCAN, self._on_scan)

    def _on_odometry(self, message: Odometry) -> None:
        try:
            t, pose = parse_odometry(message)
        except InputError:
            return
        self._scan_input.on_odometry(message)
        self._odometry_frame = message.header.frame_id.lstrip("/")
        self._poses.add(t, pose)

    def _on_scan(self, message: LaserScan) -> None:
        result = self._scan_input.process_scan(message)
        if result.scan is None or self._poses.latest is None:
            return
        if result.pose is not None:
            self._extractor.update_scan(result.scan, result.pose)
        scan_pose = result.pose or self._poses.lookup_scan_pose(result.scan.stamp)
        obstacles = self._extractor.get_obstacles(scan_pose.pose)
        header = Header(stamp=make_stamp(scan_pose.t), frame_id=self._scan_input.base_frame)
        if self.profile.max_reverse_speed:
            self._unseen_publisher.publish(
                make_point_cloud(header, NO_OBSTACLES._replace(points=obstacles.unseen_points))
            )
        self._obstacle_publisher.publish(make_point_cloud(header, obstacles))
        if self._marker_publisher.get_subscription_count():
            self._publish_markers(scan_pose.pose, obstacles.cylinders)

    def _publish_markers(self, pose: Pose, cylinders: Array) -> None:
        """`cylinders` is (n, 3): x, y and radius, in the base frame at `pose`."""
        frame, centres, radii = self._odometry_frame, to_world(pose, cylinders[:, :2]), cylinders[:, 2]
        additions = [
            markers.make_cylinder(frame, _MARKER_NAMESPACE, index, (x, y), radii[index], _MARKER_HEIGHT, markers.ORANGE)
            for index, (x, y) in enumerate(centres)
        ]
        stale_ids = range(len(cylinders), self._marker_count)
        deletions = [markers.make_deletion(frame, _MARKER_NAMESPACE, marker_id) for marker_id in stale_ids]
        self._marker_count = len(cylinders)
        self._marker_publisher.publish(MarkerArray(markers=additions + deletions))


def main() -> None:
    spin_node(ObstacleExtractorNode)


if __name__ == "__main__":
    main()
