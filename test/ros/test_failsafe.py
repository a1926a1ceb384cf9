"""The fake base keeps its last command indefinitely, so it stops only if a zero arrives without the guard node."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from geometry_msgs.msg import Twist, TwistStamped

from jaql_nav.ros.common import topics
from jaql_nav.ros.common.failsafe_protocol import FAILSAFE_NODE
from jaql_nav.ros.common.velocity_publisher import find_publisher_nodes
from test.support.robot_harness import LONG_TIMEOUT_MARGIN, NEW_PRESS_REQUIRED, RobotHarness

# While the file "block" exists, the guard node blocks in a call to `publish` on the topic that the file names.
GUARD_WITH_BLOCKING_PUBLISHER = """
import os, time
from pathlib import Path
from rclpy.publisher import Publisher
from jaql_nav.ros import guard
original, path = Publisher.publish, Path("block")
def publish(self, message):
    if path.exists() and self.topic_name == path.read_text():
        Path("blocked").touch()
        while path.exists():
            time.sleep(0.01)
    original(self, message)
Publisher.publish = publish
os.setpgid(0, 0)
guard.main()
"""


def is_running(process_id):
    try:
        return Path(f"/proc/{process_id}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def uses_shared_memory(process_id):
    return "/dev/shm/fast" in Path(f"/proc/{process_id}/maps").read_text()


def restart_guard_with_blocking_publisher(harness):
    harness.stop_process("guard")
    harness.start_nodes("guard", program=["-c", GUARD_WITH_BLOCKING_PUBLISHER])


def wait_until_cmd_vel_is_idle(harness):
    def is_idle():
        command_count, target_count = len(harness.robot.received_commands), harness.gamepad.publish_count + 20
        harness.wait_until(lambda: harness.gamepad.publish_count >= target_count)
        return len(harness.robot.received_commands) == command_count

    harness.wait_until(is_idle, "no messages on cmd_vel")


def test_suspended_guard_stops_robot_until_new_press(harness):
    harness.start_driving()
    harness.processes["guard"].send_signal(signal.SIGSTOP)
    harness.wait_until_stopped()
    start_index = len(harness.robot.received_commands)
    wait_until_cmd_vel_is_idle(harness)
    assert not harness.robot.has_moved_since(start_index)
    harness.processes["guard"].send_signal(signal.SIGCONT)
    harness.wait_for_reason(NEW_PRESS_REQUIRED)
    assert harness.feedback[-1].stop_outcome == "no_guard"
    harness.assert_stationary()
    harness.start_driving()


@pytest.mark.parametrize("signal_name", ["SIGKILL", "SIGSTOP"])
def test_failsafe_fault_stops_robot_and_process_is_replaced(harness, signal_name):
    harness.start_episode("drive")
    (failsafe_id,) = harness.list_child_ids("guard")
    os.kill(failsafe_id, signal.Signals[signal_name])
    harness.wait_until_stopped()
    assert harness.wait_for_outcome() == "no_guard"
    harness.wait_for_reason(NEW_PRESS_REQUIRED)
    (replacement_id,) = harness.list_child_ids("guard")
    assert replacement_id != failsafe_id and not is_running(failsafe_id)
    harness.assert_stationary()


def test_nodes_use_no_shared_memory_although_discovery_is_confined_to_localhost(harness):
    assert uses_shared_memory(os.getpid())
    for name, process in harness.processes.items():
        assert not uses_shared_memory(process.pid) and "SHM" not in harness.read_log(name)


def test_failsafe_uses_no_shared_memory_even_if_guard_does(tmp_path, profile):
    with RobotHarness(tmp_path, profile, patience=LONG_TIMEOUT_MARGIN) as harness:
        harness.env["FASTDDS_BUILTIN_TRANSPORTS"] = "DEFAULT"
        harness.start_nodes("guard")
        harness.wait_for_diagnostic("guard: base", "commands go to /cmd_vel")
        harness.wait_until(lambda: harness.node.count_publishers("/cmd_vel") == 2, "both publishers")
        (failsafe_id,) = harness.list_child_ids("guard")
        assert uses_shared_memory(harness.processes["guard"].pid) and not uses_shared_memory(failsafe_id)


def test_only_other_publishers_are_reported(harness):
    harness.wait_for_diagnostic("guard: base", "commands go to /cmd_vel")
    harness.wait_until(lambda: find_publisher_nodes(harness.node, "/cmd_vel") == ["guard"], "only the guard node")
    assert FAILSAFE_NODE in [info.node_name for info in harness.node.get_publishers_info_by_topic("/cmd_vel")]
    publisher = harness.node.create_publisher(Twist, topics.CMD_VEL, 1)
    harness.wait_for_diagnostic("guard: base", "another node publishes")
    harness.node.destroy_publisher(publisher)


def test_failsafe_exits_before_guard_that_shuts_down(harness):
    (failsafe_id,) = harness.list_child_ids("guard")
    assert harness.stop_process("guard") == 0
    assert not is_running(failsafe_id)


def test_blocked_publishers_do_not_prevent_stop(harness):
    restart_guard_with_blocking_publisher(harness)
    block_path, blocked_path = harness.directory / "block", harness.directory / "blocked"
    for topic in ("/jaql/sent", "/diagnostics", "/cmd_vel"):
        harness.start_driving()
        block_path.write_text(topic)
        try:
            harness.wait_until(blocked_path.exists, f"a publication on {topic}")
            harness.wait_until_stopped()
        finally:
            block_path.unlink()
        blocked_path.unlink()
        harness.wait_for_reason(NEW_PRESS_REQUIRED)
        harness.wait_until_stopped()  # the blocked command is delivered late
        harness.assert_stationary()


def test_killed_process_group_stops_robot_and_leaves_no_process(harness):
    restart_guard_with_blocking_publisher(harness)
    harness.start_driving()
    (failsafe_id,) = harness.list_child_ids("guard")
    os.kill(failsafe_id, signal.SIGTERM)  # ignored
    os.killpg(harness.processes["guard"].pid, signal.SIGKILL)
    harness.wait_for_exit("guard")
    harness.wait_until_stopped()
    start_index = len(harness.robot.received_commands)
    harness.wait_until(lambda: not is_running(failsafe_id), "the failsafe process to exit")
    assert not harness.robot.has_moved_since(start_index)


def test_zeros_follow_namespace_remapping_type_and_simulated_time(tmp_path, profile):
    robot_options, messages = {"command_type": None, "real_time_factor": 1}, []
    parameters = {"patience": LONG_TIMEOUT_MARGIN, "use_sim_time": True}
    with RobotHarness(tmp_path, profile, "fleet/r2", robot_options, **parameters) as harness:
        harness.node.create_subscription(TwistStamped, "base/cmd_vel", messages.append, topics.RECENT)
        remappings = ["--ros-args", "-r", "__node:=guard", "-r", "guard:cmd_vel:=base/cmd_vel", "--"]
        harness.start_nodes("guard", program=["-m", "jaql_nav.ros.guard", *remappings])
        harness.prepare_nodes().enable_motion()
        harness.gamepad.stick = (1.0, 0.0)
        harness.wait_until(lambda: messages and messages[-1].twist != Twist(), "a command")
        moving_header = messages[-1].header
        harness.stop_process("guard", signal.SIGKILL)
        harness.wait_until(lambda: messages[-1].twist == Twist(), "a zero command")
        assert messages[-1].header.frame_id == "base_link"
        assert moving_header.stamp.sec <= messages[-1].header.stamp.sec <= harness.robot.t


def test_failsafe_does_not_import_core():
    code = "import sys, jaql_nav.ros.failsafe; sys.exit('scipy' in sys.modules or 'jaql_nav.profile' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
