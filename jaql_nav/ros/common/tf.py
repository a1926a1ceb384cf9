"""Transforms from TF's topics. This uses `tf2_msgs` if it is installed, and not `tf2_ros`."""

import math
import time
from functools import partial
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import LaserScan

from jaql_nav.perception.transforms import TransformTree
from jaql_nav.ros.common import topics

try:
    from tf2_msgs.msg import TFMessage
except ModuleNotFoundError:
    TFMessage = None

_STATIC_QOS = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
_DYNAMIC_LIFETIME = 10.0  # seconds for which a dynamic transform is valid, as in tf2's buffer


def subscribe_to_transforms(node: Node, include_dynamic: bool = False) -> TransformTree:
    """A tree that is updated from `tf_static` and, with `include_dynamic`, from the much busier `tf`.

    Some robots publish these topics in the root namespace, and some in their own.
    """
    tree = TransformTree()

    def on_transforms(lifetime: float, message: Any) -> None:
        expiry_time = time.monotonic() + lifetime
        for stamped in message.transforms:
            parent, child = stamped.header.frame_id, stamped.child_frame_id
            p, q = stamped.transform.translation, stamped.transform.rotation
            tree.set_transform(parent, child, (p.x, p.y, p.z), (q.x, q.y, q.z, q.w), expiry_time)

    for prefix in {"", node.get_namespace().rstrip("/")} if TFMessage else ():
        node.create_subscription(TFMessage, f"{prefix}/tf_static", partial(on_transforms, math.inf), _STATIC_QOS)
        if include_dynamic:
            on_dynamic_transforms = partial(on_transforms, _DYNAMIC_LIFETIME)
            node.create_subscription(TFMessage, f"{prefix}/tf", on_dynamic_transforms, topics.RECENT)
    return tree


def check_scan_angles(scan: LaserScan) -> str | None:
    """A warning if `angle_max` and `angle_increment` imply opposite directions, or else None."""
    if scan.angle_max and (scan.angle_max - scan.angle_min) * scan.angle_increment < 0:
        return "the scan's angle_max contradicts its angle_increment, which takes precedence: check left and right"
    return None
