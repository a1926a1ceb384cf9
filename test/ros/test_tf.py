"""Laser mounts and goals from TF. `make test-tf` generates the tf2_msgs that these tests need, and runs them."""

import math
import shutil
import sys

import pytest
from geometry_msgs.msg import TransformStamped
from rclpy.qos import DurabilityPolicy, QoSProfile
from scipy.spatial.transform import Rotation
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from jaql_nav.profile import LaserConfig, load_profile
from jaql_nav.ros.common import topics
from jaql_nav.sim.hardware import Lidar
from jaql_nav.sim.world import draw_scene
from test.support.fake_drivers import FakeLaser, FakeRobot
from test.support.robot_harness import (
    LONG_TIMEOUT_MARGIN,
    PROFILE,
    SHORT_TIMEOUT_MARGIN,
    SIMULATED_TIME_OPTIONS,
    UNOBSERVED_SECTOR,
    RobotHarness,
)
from test.support.ros_harness import RosHarness

POST = (1.0, 0.5)
TF = topics.Topic("/tf", TFMessage, topics.RELIABLE)
TF_STATIC = topics.Topic("/tf_static", TFMessage, QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL))


def make_transform(parent, child, x=0.0, y=0.0, roll=0.0, pitch=0.0, yaw=0.0):
    message = TransformStamped(header=Header(frame_id=parent), child_frame_id=child)
    p, q = message.transform.translation, message.transform.rotation
    p.x, p.y = float(x), float(y)
    q.x, q.y, q.z, q.w = Rotation.from_euler("xyz", [roll, pitch, yaw]).as_quat().tolist()
    return message


def get_rotation_matrix(message):
    q = message.transform.rotation
    return Rotation.from_quat([q.x, q.y, q.z, q.w]).as_matrix()


def test_rotated_or_upside_down_laser_is_accepted_and_tilted_laser_is_rejected(tmp_path, profile):
    with RobotHarness(tmp_path, profile, patience=LONG_TIMEOUT_MARGIN, **SIMULATED_TIME_OPTIONS) as harness:
        tower_publisher, laser_publisher = (harness.create_publisher(TF_STATIC, TF_STATIC.qos) for _ in range(2))
        tower_publisher.publish(TFMessage(transforms=[make_transform("base_link", "tower", x=-0.04)]))
        robot = harness.prepare_nodes().enable_lockstep().robot  # the nodes start after that publication
        for yaw, roll, angle_min in [(math.pi / 2, 0, 0), (math.pi, 0, -math.pi), (0.7, math.pi, 0)]:
            laser_publisher.publish(
                TFMessage(transforms=[make_transform("tower", "laser", y=0.02, roll=roll, yaw=yaw)])
            )
            robot.set_scene([POST], LaserConfig(-0.04, 0.02, yaw, 0.12, bool(roll)), Lidar(first=angle_min))
            harness.wait_for_diagnostic("obstacle_extractor: laser", f"yaw {yaw:.3f}")
            harness.wait_for_cylinder(POST)
        robot.set_scene([(0.7, 0.0)], robot.simulation.profile.laser)
        harness.start_driving()
        harness.wait_for_reason("stopped for an obstacle")
        assert not robot.simulation.contacts
        laser_publisher.publish(TFMessage(transforms=[make_transform("tower", "laser", pitch=0.5)]))
        harness.wait_for_reason("tilted by 29 degrees")


def test_silent_front_laser_stops_only_forward_motion_with_different_frames(tmp_path, profile, trained_model):
    lidar = Lidar(180, first=-math.pi / 2, view=math.pi)
    front = FakeLaser("front", LaserConfig(0.1, 0.0, 0.0, 0.12), lidar)
    rear = FakeLaser("rear", LaserConfig(-0.1, 0.0, math.pi, 0.12), lidar)
    with RobotHarness(tmp_path, profile, "", {"lasers": [front, rear]}, patience=LONG_TIMEOUT_MARGIN) as harness:
        shutil.copy(trained_model, harness.model_path)
        mounts = [make_transform("base_link", frame, x=mount.x, yaw=mount.yaw) for frame, mount, _ in (front, rear)]
        harness.create_publisher(TF_STATIC, TF_STATIC.qos).publish(TFMessage(transforms=mounts))
        harness.start_nodes("guard", patience=SHORT_TIMEOUT_MARGIN)
        harness.prepare_nodes().robot.set_scene([POST, (-1.0, 0.5)])
        harness.wait_for_cylinder(POST)
        harness.wait_for_cylinder((-1.0, 0.5))
        harness.start_episode("drive")
        harness.robot.lasers = [rear]
        assert harness.wait_for_outcome() == "no_scan"
        harness.assert_only_reverse_is_allowed(UNOBSERVED_SECTOR)


def test_goal_in_map_frame_is_transformed_by_namespaced_tf(tmp_path, profile):
    with RobotHarness(tmp_path, profile, "r2", patience=LONG_TIMEOUT_MARGIN) as harness:
        tf_publisher = harness.prepare_nodes().create_publisher(TF._replace(name="tf"))

        def try_send_goal():
            tf_publisher.publish(TFMessage(transforms=[make_transform("map", "odom", x=10, yaw=math.pi / 2)]))
            harness.robot.send_goal(9.0, 3.0, "map")
            harness.wait_for_feedback_count(1)
            return harness.status.goal

        assert harness.wait_until(try_send_goal) == pytest.approx((3.0, 1.0))


def test_check_drafts_profile_with_mount_from_tf(tmp_path, profile):
    with RosHarness(tmp_path) as harness:
        FakeRobot(harness, profile)
        mount = TFMessage(transforms=[make_transform("base_link", "laser", x=0.1, roll=math.pi, yaw=1.5)])
        harness.create_publisher(TF_STATIC, TF_STATIC.qos).publish(mount)
        harness.start_process(
            "check", [sys.executable, "-m", "jaql_nav", "check", "--seconds=5", "--output=draft.yaml"]
        )
        harness.wait_for_exit("check")
    assert load_profile(tmp_path / "draft.yaml").laser == LaserConfig(0.1, 0.0, 1.5, 0.12, upside_down=True)


def test_simulation_publishes_base_and_laser_transforms(tmp_path):
    profile_path, transforms = tmp_path / "robot.yaml", {}
    profile_path.write_text(PROFILE.replace("yaw: 0.0", "yaw: 1.0, upside_down: true"))

    def on_transforms(message):
        transforms.update({stamped.child_frame_id: stamped for stamped in message.transforms})

    with RosHarness(tmp_path, robot=profile_path) as harness:
        for topic in (TF, TF_STATIC):
            harness.create_subscription(topic, on_transforms)
        harness.start_nodes("simulator", "frames")
        harness.wait_until(lambda: len(transforms) == 2, "both transforms")
    start_pose = draw_scene("post", load_profile(profile_path), (0, 0)).start
    for expected in (
        make_transform("odom", "base_link", yaw=start_pose[2]),
        make_transform("base_link", "laser", x=0.05, roll=math.pi, yaw=1.0),
    ):
        actual = transforms[expected.child_frame_id]
        assert actual.header.frame_id == expected.header.frame_id
        assert actual.transform.translation == expected.transform.translation
        assert get_rotation_matrix(actual) == pytest.approx(get_rotation_matrix(expected), abs=1e-3)
