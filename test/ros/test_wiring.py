"""The message types, QoS, clocks, laser mounts, gamepads and goals of real robots."""

import math
import shutil
import subprocess
import sys

import numpy as np
import pytest
from geometry_msgs.msg import Twist, TwistStamped
from visualization_msgs.msg import Marker

from jaql_nav.common.files import find_package_resource
from jaql_nav.common.geometry import to_world
from jaql_nav.ros.common import topics
from jaql_nav.ros.common.messages import parse_obstacles
from jaql_nav.sim.hardware import Lidar
from test.support.robot_harness import LONG_TIMEOUT_MARGIN, NEW_PRESS_REQUIRED, RobotHarness
from test.support.ros_harness import ROBOT_NODES, RosHarness

POST = (1.0, 0.5)

STAMPED_SUBSCRIBER = """
import rclpy
from geometry_msgs.msg import TwistStamped
rclpy.init()
node = rclpy.create_node("other")
node.create_subscription(TwistStamped, "cmd_vel", lambda _: None, 1)
rclpy.spin(node)
"""


def test_command_type_matches_base_that_starts_late(harness):
    for command_type in (TwistStamped, Twist):
        harness.robot.set_command_type(None)
        harness.wait_for_reason("nothing subscribes to /cmd_vel")
        harness.gamepad.stick = (1.0, 0.0)
        harness.gamepad.press_deadman()
        harness.robot.set_command_type(command_type)
        harness.wait_for_reason(NEW_PRESS_REQUIRED)
        harness.assert_stationary()
        harness.start_driving()
        harness.gamepad.release_deadman()
        harness.wait_until_stopped()


def test_mixed_command_types_are_reported_until_one_is_configured(tmp_path, profile):
    with RobotHarness(tmp_path, profile, patience=LONG_TIMEOUT_MARGIN) as harness:
        harness.start_process("other", [sys.executable, "-c", STAMPED_SUBSCRIBER])
        harness.wait_until(lambda: len(harness.node.get_subscriptions_info_by_topic("/cmd_vel")) == 2)
        harness.start_nodes(*ROBOT_NODES)
        harness.wait_for_diagnostic("guard: base", "both Twist and TwistStamped")
        harness.stop_process("guard")
        harness.start_nodes("guard", cmd_vel_type="Twist")
        harness.start_driving()


def test_namespaced_best_effort_stamped_robot_drives_in_fast_simulated_time(tmp_path, profile, trained_model):
    robot_options = {"command_type": TwistStamped, "qos": topics.RECENT, "real_time_factor": 3}
    parameters = {"patience": LONG_TIMEOUT_MARGIN, "use_sim_time": True, "gamepad": "playstation"}
    with RobotHarness(tmp_path, profile, "fleet/r2", robot_options, **parameters) as harness:
        shutil.copy(trained_model, harness.model_path)
        harness.prepare_nodes().enable_lockstep().start_episode("drive", goal=(2.0, 0.7))
        assert harness.wait_for_outcome() == "goal"
        names = [name for name, _ in harness.node.get_topic_names_and_types() if not name.startswith("/fleet/r2/")]
        assert set(names) <= {"/clock", "/diagnostics", "/parameter_events", "/rosout", "/tf", "/tf_static"}

        harness.start_episode("teach")
        with harness.robot.lock:
            harness.robot.t -= 50
        assert harness.wait_for_outcome() == "clock_jump"
        episode = harness.load_latest_episode()
        assert (np.diff(episode.steps["t"]) > 0).all() and episode.reward == 0
        harness.wait_until_stopped()


def test_simulated_time_without_clock_is_diagnosed(tmp_path, profile):
    with RobotHarness(tmp_path, profile, use_sim_time=True) as harness:
        harness.start_nodes("guard")
        harness.wait_for_diagnostic("guard: clock", "nothing publishes /clock")


@pytest.mark.parametrize("offset, expected", [(-96 * 86400, "96 days behind"), (0.3, "0.3 s ahead")])
def test_odometry_clock_offset_is_reported_and_robot_still_drives(harness, offset, expected):
    harness.robot.stamp_offsets["odom"] = offset
    harness.wait_for_diagnostic("guard: clock", f"odom is stamped {expected}")
    harness.robot.set_scene(posts=[POST])
    harness.wait_for_cylinder(POST)
    harness.start_episode("drive", goal=(1.0, -0.2))
    assert harness.wait_for_outcome() == "goal"


def test_mount_comes_from_profile_without_tf(harness):
    harness.robot.set_scene(posts=[POST])
    harness.wait_for_cylinder(POST)
    expected = "the laser is at x 0.050, y 0.000, yaw 0.000, from the profile"
    harness.wait_until(lambda: harness.get_diagnostic_message("guard: laser") == expected)


def test_angle_increment_takes_precedence_over_contradictory_angle_max(harness):
    harness.robot.message_mutators["scan"] = lambda scan: setattr(scan, "angle_max", 10.0)
    harness.robot.set_scene(posts=[POST], lidar=Lidar(first=math.pi, view=-math.tau))
    harness.wait_for_cylinder(POST)
    harness.wait_for_diagnostic("guard: laser", "angle_max contradicts")


@pytest.mark.parametrize("event", ["carried", "odometry_jump"])
def test_obstacle_map_survives_new_episode_and_is_cleared_by_relocation(harness, event):
    robot, obstacles = harness.robot, []
    robot.set_scene(posts=[POST])
    harness.wait_for_cylinder(POST)
    robot.send_relative_goal(30)
    robot.simulation.lidar = Lidar(first=math.pi - 1.0, view=2.0)  # faces backward, so no beam can clear the post
    harness.create_subscription(topics.OBSTACLES, lambda cloud: obstacles.append(parse_obstacles(cloud)))
    harness.wait_until(lambda: obstacles and not len(obstacles[-1].cylinders), "the post to leave the field of view")

    harness.request_episode("teach")  # it waits for the dead-man, so the robot does not move
    target_count = len(obstacles) + 5
    harness.wait_until(lambda: len(obstacles) >= target_count, "more scans")
    assert np.linalg.norm(obstacles[-1].points - POST, axis=1).min(initial=math.inf) < 0.1
    subscriptions = harness.node.get_subscriptions_info_by_topic(f"/{topics.STATUS.name}")
    assert "obstacle_extractor" not in {info.node_name for info in subscriptions}

    if event == "carried":
        robot.publish_carried()
    else:
        with robot.lock:  # backward, so that a retained post would still be out of view, and within the map's radius
            pose = robot.simulation.odometry
            robot.simulation.odometry = (*to_world(pose, (-5.0, 0.0)).tolist(), pose[2])
    harness.wait_until(lambda: not len(obstacles[-1].points), "an empty map")


@pytest.mark.parametrize("axis_count, button_count", [(0, 0), (8, 8), (1, 21)])
def test_gamepad_with_too_few_inputs_causes_no_motion(harness, axis_count, button_count):
    gamepad = harness.gamepad
    gamepad.array_lengths = (axis_count, button_count)
    gamepad.stick, gamepad.pressed_buttons = (1.0, 1.0), frozenset(range(21))
    harness.wait_for_reason(f"joy is unusable: the gamepad sends {axis_count} axes and {button_count} buttons")
    harness.assert_stationary()
    assert harness.status.state == "idle" and all(process.poll() is None for process in harness.processes.values())


def test_gamepad_of_another_layout_is_identified_and_causes_no_motion(harness):
    harness.gamepad.array_lengths = (8, 13)
    harness.wait_for_diagnostic("joystick_teacher: gamepad", "try gamepad:=playstation")
    harness.gamepad.stick = (1.0, 0.0)
    harness.gamepad.press_deadman()  # on that gamepad, this index is Options
    harness.assert_stationary()
    harness.wait_for_reason("try gamepad:=playstation")


def test_goals_in_odometry_and_base_frames_are_accepted_and_cause_no_motion(harness):
    def try_send_goal(x, y, frame, expected):
        harness.robot.send_goal(x, y, frame)
        harness.wait_for_feedback_count(1)
        return harness.status.goal == pytest.approx(expected, abs=1e-3)

    harness.enable_motion()
    harness.wait_until(lambda: try_send_goal(1.0, 2.0, "/odom", (1.0, 2.0)))
    expected = tuple(to_world(harness.robot.simulation.odometry, (2.0, 0.5)))
    harness.wait_until(lambda: try_send_goal(2.0, 0.5, "base_link", expected))
    harness.assert_stationary()


@pytest.mark.parametrize(
    "x, frame, expected",
    [(1.0, "map", "TF does not connect 'map' to 'odom'"), (1.0, "", "no frame_id"), (math.nan, "odom", "finite")],
)
def test_invalid_goal_is_rejected_and_logged_and_clears_previous_goal(harness, x, frame, expected):
    harness.robot.send_relative_goal(5.0)
    harness.robot.send_goal(x, 1.0, frame)
    harness.wait_for_diagnostic("goal_memory: goal_pose", expected)
    harness.wait_until(lambda: expected in harness.read_log("goal_memory"))
    harness.wait_until(lambda: harness.status.goal is None, "the goal to be cleared")


def test_markers_show_cylinders_goal_phase_and_planned_path(harness):
    markers = {}

    def on_markers(message):
        markers.update({marker.ns: marker for marker in message.markers if marker.action == Marker.ADD})

    def get_position(namespace):
        return markers[namespace].pose.position.x, markers[namespace].pose.position.y

    harness.create_subscription(topics.MARKERS, on_markers)
    harness.robot.set_scene(posts=[(2.0, 1.0)])
    post = to_world(harness.robot.simulation.odometry, (2.0, 1.0))
    harness.start_episode("practise")
    harness.wait_until(
        lambda: {"posts", "goal", "arc", "phase"} <= set(markers) and "phase two" in markers["phase"].text
    )
    harness.wait_until(lambda: get_position("goal") == harness.status.goal)
    assert {marker.header.frame_id for marker in list(markers.values())} == {"odom"}
    harness.wait_until(lambda: math.dist(post, get_position("posts")) < 0.15)
    path = [(point.x, point.y) for point in markers["arc"].points]
    assert math.dist(path[-1], harness.status.goal) < math.dist(path[0], harness.status.goal)


def test_nodes_run_with_sample_parameters_and_without_tf2_msgs(tmp_path, profile):
    parameters_path = find_package_resource("config/jaql.yaml")
    with RobotHarness(tmp_path, profile, patience=LONG_TIMEOUT_MARGIN) as harness:
        for name in ROBOT_NODES:
            code = f"import sys; sys.modules['tf2_msgs'] = None; from jaql_nav.ros.{name} import main; main()"
            harness.start_nodes(name, program=["-c", code, "--ros-args", "--params-file", str(parameters_path)])
        harness.prepare_nodes().start_driving()

        def try_send_goal():
            harness.robot.send_goal(1.0, 1.0, "map")
            harness.wait_for_feedback_count(1)
            return "tf2_msgs is not installed" in harness.get_diagnostic_message("goal_memory: goal_pose")

        harness.wait_until(try_send_goal, "the goal to be rejected")


@pytest.mark.parametrize(
    "node, parameters, expected",
    [
        ("guard", {}, "set the parameter 'robot'"),
        ("guard", {"robot": "no_mount.yaml"}, "the key 'laser' is missing"),
        ("guard", {"robot": "burger", "require_deadman": "invalid"}, "must be of type bool"),
        ("joystick_teacher", {"robot": "burger", "gamepad": "wheel"}, "game_controller, playstation, xbox"),
        ("learner", {"robot": "burger", "model": "no_mount.yaml"}, "no_mount.yaml"),
        ("learner", {"robot": "burger", "model": "new.jaql", "seed": -1}, "the seed must be a non-negative integer"),
    ],
)
def test_invalid_parameters_exit_with_one_line_error(tmp_path, profile, node, parameters, expected):
    (tmp_path / "no_mount.yaml").write_text(profile.read_text().split("laser")[0])
    with RosHarness(tmp_path) as harness:
        harness.start_nodes(node, **parameters)
        assert harness.wait_for_exit(node) == 1
        (line,) = (line for line in harness.read_log(node).splitlines() if "[rcl]" not in line)
        assert expected in line
    assert not (tmp_path / "new.jaql").exists()


def test_guard_does_not_import_scikit_learn():
    code = "import sys, jaql_nav.ros.guard; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
