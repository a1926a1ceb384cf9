"""RViz markers. The nodes publish them in the odometry frame, so that RViz needs no TF. Lengths are in metres."""

from geometry_msgs.msg import Point as PointMessage
from geometry_msgs.msg import Vector3
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker

from jaql_nav.common.geometry import Array, Point
from jaql_nav.ros.common.messages import make_pose

Color = tuple[float, float, float]  # red, green and blue, each in [0, 1]

ORANGE, GREEN, BLUE, WHITE = (1.0, 0.5, 0.1), (0.2, 0.8, 0.3), (0.3, 0.6, 1.0), (1.0, 1.0, 1.0)

_OPACITY = 0.9
_TEXT_HEIGHT, _TEXT_ELEVATION, _LINE_WIDTH = 0.12, 0.5, 0.02  # metres
_SPACE_WIDTH = 0.04  # metres: a text marker's scale.x. RViz's default does not shrink with the text (ros2/rviz#1336)
_LIFETIME = 3  # seconds, so that the markers of a node that has exited expire


def make_cylinder(
    frame: str, namespace: str, marker_id: int, centre: Point, radius: float, height: float, color: Color
) -> Marker:
    marker = _make_marker(frame, namespace, Marker.CYLINDER, (2 * radius, 2 * radius, height), color)
    marker.id, marker.pose = marker_id, make_pose(*centre)
    marker.pose.position.z = height / 2
    return marker


def make_label(frame: str, namespace: str, position: Point, text: str, color: Color = WHITE) -> Marker:
    marker = _make_marker(frame, namespace, Marker.TEXT_VIEW_FACING, (_SPACE_WIDTH, 0.0, _TEXT_HEIGHT), color)
    marker.pose, marker.text = make_pose(*position), text
    marker.pose.position.z = _TEXT_ELEVATION
    return marker


def make_line(frame: str, namespace: str, points: Array, color: Color = BLUE) -> Marker:
    """A line through `points` (n, 2), or its deletion if n < 2."""
    if len(points) < 2:
        return make_deletion(frame, namespace)
    marker = _make_marker(frame, namespace, Marker.LINE_STRIP, (_LINE_WIDTH, 0.0, 0.0), color)
    marker.points = [PointMessage(x=x, y=y) for x, y in points.tolist()]
    return marker


def make_deletion(frame: str, namespace: str, marker_id: int = 0) -> Marker:
    return Marker(header=Header(frame_id=frame), ns=namespace, id=marker_id, action=Marker.DELETE)


def _make_marker(
    frame: str, namespace: str, marker_type: int, scale: tuple[float, float, float], color: Color
) -> Marker:
    """It has no stamp, so that RViz uses the latest transform regardless of clock offsets."""
    marker = Marker(header=Header(frame_id=frame), ns=namespace, type=marker_type)
    marker.scale = Vector3(x=float(scale[0]), y=float(scale[1]), z=float(scale[2]))
    marker.color = ColorRGBA(r=color[0], g=color[1], b=color[2], a=_OPACITY)
    marker.lifetime.sec = _LIFETIME
    return marker
