"""A reversing robot with a polygonal footprint, learned speed and goal headings, in lockstep simulated time."""

import math

import numpy as np
import pytest
from visualization_msgs.msg import Marker

from jaql_nav.common.geometry import pose_to_world, to_local
from jaql_nav.ros.common import topics
from jaql_nav.ros.common.messages import parse_obstacles
from jaql_nav.sim.hardware import Lidar
from jaql_nav.sim.teacher import ScriptedTeacher
from test.support.robot_harness import LONG_TIMEOUT_MARGIN, PROFILE, RobotHarness

FOOTPRINT = "footprint: [[0.2, 0.1], [-0.1, 0.1], [-0.1, -0.1], [0.2, -0.1]]\nmax_speed: 0.5\nmax_reverse_speed: 0.3"


@pytest.fixture(scope="module")
def shared_harness(tmp_path_factory):
    """Its model is initially empty."""
    directory = tmp_path_factory.mktemp("harness")
    profile_path = directory / "rectangle.yaml"
    profile_path.write_text(PROFILE.replace("radius: 0.15", FOOTPRINT))
    parameters = {"patience": LONG_TIMEOUT_MARGIN, "use_sim_time": True, "goal_heading": True}
    with RobotHarness(directory, profile_path, robot_options={"real_time_factor": 3}, **parameters) as harness:
        yield harness.prepare_nodes().enable_lockstep()


def send_goal_until_accepted(harness, expected, x, y, frame="odom", yaw=0.0):
    def try_send_goal():
        harness.robot.send_goal(x, y, frame, yaw)
        harness.wait_for_feedback_count(1)
        return harness.status.goal == pytest.approx(expected, abs=1e-3)

    harness.wait_until(try_send_goal, f"the goal {expected}")


def test_goal_has_a_heading_unless_its_quaternion_is_zero(harness):
    messages, pose = [], harness.robot.simulation.odometry
    harness.create_subscription(topics.GOAL, messages.append)
    send_goal_until_accepted(harness, pose_to_world(pose, (2.0, 0.5, 1.0)), 2.0, 0.5, "base_link", yaw=1.0)
    harness.wait_until(lambda: messages and len(messages[-1].poses) == 2, "a goal with two poses")
    assert messages[-1].poses[0] == messages[-1].poses[1]
    send_goal_until_accepted(harness, (1.0, 2.0), 1.0, 2.0, yaw=None)
    harness.wait_until(lambda: len(messages[-1].poses) == 1, "a goal with one pose")
    assert "pose" in harness.call_service("mark_goal").message
    harness.wait_until(lambda: harness.status.goal == pytest.approx(pose, abs=1e-3), "the marked pose")


def test_markers_show_the_footprint_and_the_goal_heading(harness):
    points_by_namespace = {}

    def on_markers(message):
        for marker in message.markers:
            points = [(point.x, point.y) for point in marker.points] if marker.action == Marker.ADD else []
            points_by_namespace[marker.ns] = points

    harness.create_subscription(topics.MARKERS, on_markers)
    expected_line = [[1.0, 2.0], [1.0, 2.4]]
    send_goal_until_accepted(harness, (1.0, 2.0, math.pi / 2), 1.0, 2.0, yaw=math.pi / 2)
    harness.wait_until(lambda: np.round(points_by_namespace.get("heading", []), 3).tolist() == expected_line)
    outline = harness.wait_until(lambda: points_by_namespace.get("footprint"), "the footprint marker")
    local_outline = to_local(harness.robot.simulation.odometry, np.array(outline))
    assert outline[0] == outline[-1]
    assert [*local_outline.min(axis=0), *local_outline.max(axis=0)] == pytest.approx([-0.1, -0.1, 0.2, 0.1], abs=0.01)
    send_goal_until_accepted(harness, (1.0, 2.0), 1.0, 2.0, yaw=None)
    harness.wait_until(lambda: not points_by_namespace["heading"], "the deletion of the heading marker")


def test_unseen_points_lie_behind_a_forward_facing_laser(harness):
    clouds = []
    harness.robot.set_scene([(1.5, 0.0)], lidar=Lidar(first=-math.pi / 2, view=math.pi))
    harness.wait_for_cylinder((1.5, 0.0))
    harness.robot.publish_carried()  # discards scans from before the laser changed

    def has_only_rear_points():
        points = parse_obstacles(clouds[-1]).points if clouds else []
        return len(points) and points[:, 0].max() < 0.3 and points[:, 0].min() < -0.1

    harness.create_subscription(topics.UNSEEN, clouds.append)
    harness.wait_until(has_only_rear_points, "unseen points behind the robot")
    assert clouds[-1].header.frame_id == "base_link"


def test_operator_hands_over_when_ready_and_the_robot_comes_to_rest_at_the_goal_pose(harness):
    robot, simulation = harness.robot, harness.robot.simulation
    assert not harness.status.is_ready
    harness.call_service("mark_goal")
    harness.wait_until(lambda: harness.status.goal, "the marked goal")
    harness.start_driving()
    harness.wait_until(lambda: simulation.pose[0] > 2.5, "manual driving away from the goal")
    harness.gamepad.stick = (0.0, 0.0)
    harness.request_episode("teach")
    harness.wait_for_state("running")
    assert harness.status.stored_count == 1 and harness.load_latest_episode().outcome == "manual"

    teacher = ScriptedTeacher(robot.profile, np.random.default_rng(0))

    def teach_step():
        harness.gamepad.stick = teacher.stick(to_local(simulation.pose, (3.0, 30.0)), np.empty((0, 3)))
        harness.gamepad.publish_state()
        harness.wait_for_feedback_count(1)
        return harness.status.is_ready

    harness.wait_until(teach_step, "`ready`")
    assert "continues in the mode drive" in harness.call_service("drive").message
    harness.gamepad.stick = (0.0, 0.0)
    assert harness.wait_for_outcome() == "goal"
    harness.assert_stationary()
    assert (harness.status.episode_number, harness.status.stored_count) == (1, 2)
    assert math.hypot(*simulation.pose[:2]) < 0.5 and abs(simulation.pose[2]) < 0.5
    assert harness.load_latest_episode().goal_yaw == pytest.approx(harness.status.goal[2])
