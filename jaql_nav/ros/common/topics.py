"""Every topic's name, type and QoS, and every service's name. `docs/ros.md` explains them."""

from typing import Any, NamedTuple

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import PoseArray, PoseStamped
from nav_msgs.msg import Odometry
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import Joy, LaserScan, PointCloud2
from std_msgs.msg import Bool, Empty
from visualization_msgs.msg import MarkerArray

# A best-effort subscriber matches either kind of publisher, and a reliable publisher either kind of subscriber.
LATEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
RECENT = QoSProfile(depth=10, reliability=ReliabilityPolicy.BEST_EFFORT)
RELIABLE = QoSProfile(depth=10)
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class Topic(NamedTuple):
    name: str
    type: Any
    qos: QoSProfile


# Several lasers may publish at the same moment, and a depth of 1 would always lose the same one.
SCAN = Topic("scan", LaserScan, QoSProfile(depth=4, reliability=ReliabilityPolicy.BEST_EFFORT))
ODOM = Topic("odom", Odometry, RECENT)
JOY = Topic("joy", Joy, RECENT)
BUMPER = Topic("bumper", Bool, RECENT)
GOAL_POSE = Topic("goal_pose", PoseStamped, RELIABLE)
CARRIED = Topic("jaql/carried", Empty, RELIABLE)  # the robot was moved without a change in odometry
CMD_VEL = "cmd_vel"  # published with the type that the base subscribes with

OBSTACLES = Topic("jaql/obstacles", PointCloud2, LATEST)
UNSEEN = Topic("jaql/unseen", PointCloud2, LATEST)
GOAL = Topic("jaql/goal", PoseArray, LATEST)
STICK = Topic("jaql/stick", Joy, LATEST)
COMMAND_REQUEST = Topic("jaql/wanted", DiagnosticStatus, LATEST)
COMMAND_FEEDBACK = Topic("jaql/sent", DiagnosticStatus, RECENT)
STATUS = Topic("jaql/status", DiagnosticStatus, LATCHED)
MARKERS = Topic("jaql/markers", MarkerArray, RELIABLE)
DIAGNOSTICS = Topic("/diagnostics", DiagnosticArray, RELIABLE)


def get_service_name(action: str) -> str:
    """The name of the Trigger service for "mark_goal", "teach", "stop" and so on."""
    return f"jaql/{action}"
