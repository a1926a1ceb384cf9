"""Measure the stop latency for each fault, over ROS, with a fake base that keeps its last command indefinitely.

    python -m bench.reliability.stop_latency [--robot R] [--count N] [--learning] [--transport T] [FAULT...]

The latency runs from the release or the signal, or from the last message of the lost input, to the first zero command
that the base receives. With --learning, each fault is injected while the learner node is learning from an episode.
That takes 0.1 s, which is too short to target, so this benchmark's learner repeats it for 0.8 s.

The transports:
    localhost  discovery is confined to localhost. The base enables shared memory, and the nodes disable it.
    shm        the same, but FASTDDS_BUILTIN_TRANSPORTS=DEFAULT makes the five nodes use shared memory too.
    udp        every process uses only UDP, with multicast discovery. Run it under .ci/loopback-only.

The fake base shares one interpreter with the fake sensors, whose publishers can block on a suspended subscriber.
Zeros are therefore timed by a subscriber in a separate process, and the fake base's own maximum is printed too.
"""

import argparse
import os
import random
import re
import signal
import socket
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from jaql_nav.common.enums import EpisodeState, OperatorAction, StringEnum
from jaql_nav.common.geometry import ZERO_VELOCITY
from test.support.fake_drivers import DRIVER_PERIOD
from test.support.robot_harness import RobotHarness, train_model

SETUP_TIMEOUT = 3  # seconds for each step of a trial's setup, after which the trial is repeated
DEFAULT_TARGET_LATENCY, GUARD_TARGET_LATENCY = 0.3, 0.5  # seconds
SLOW_LEARNER_PROGRAM = """
import time
from unittest.mock import patch
from jaql_nav.learning.jaql import Jaql
from jaql_nav.ros.learner import main

def add_episode_repeatedly(self, episode, add_episode=Jaql.add_episode):
    deadline = time.monotonic() + 0.8
    while time.monotonic() < deadline:
        add_episode(self, episode)

with patch.object(Jaql, "add_episode", add_episode_repeatedly):
    main()
"""
RECEIVER_PROGRAM = """
import time, rclpy
from geometry_msgs.msg import Twist
from rclpy.signals import SignalHandlerOptions

def print_zero_time(message):
    if message == Twist():
        print("zero", time.monotonic(), flush=True)

rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
node = rclpy.create_node("receiver")
node.create_subscription(Twist, "cmd_vel", print_zero_time, 10)
rclpy.spin(node)
"""
TRANSPORT_ENVIRONMENTS = {
    "localhost": {},
    "shm": {"FASTDDS_BUILTIN_TRANSPORTS": "DEFAULT"},
    "udp": {
        "FASTDDS_BUILTIN_TRANSPORTS": "UDPv4",
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET",
        "ROS_LOCALHOST_ONLY": "0",
    },
}


class Fault(StringEnum):
    DEADMAN_RELEASED = "release"
    GAMEPAD_DISCONNECTED = "gamepad"
    SCAN_LOST = "scan"
    ODOMETRY_LOST = "odom"
    LEARNER_SUSPENDED = "frozen"
    LEARNER_KILLED = "killed"
    GUARD_SUSPENDED = "guard-frozen"
    GUARD_KILLED = "guard-killed"


SENSOR_TOPICS = {Fault.SCAN_LOST: "scan", Fault.ODOMETRY_LOST: "odom"}
LEARNER_SIGNALS = {Fault.LEARNER_SUSPENDED: signal.SIGSTOP, Fault.LEARNER_KILLED: signal.SIGKILL}
GUARD_SIGNALS = {Fault.GUARD_SUSPENDED: signal.SIGSTOP, Fault.GUARD_KILLED: signal.SIGKILL}


class SlowLearnerHarness(RobotHarness):
    def start_nodes(self, *names):
        for name in names:
            super().start_nodes(name, program=["-c", SLOW_LEARNER_PROGRAM] if name == "learner" else None)


def compute_target_latency(fault, profile):
    """In seconds. For a sensor, it is three message periods plus 0.1 s."""
    if fault in SENSOR_TOPICS:
        driver_steps = max(round(profile.control_period / DRIVER_PERIOD), 1) if fault == Fault.SCAN_LOST else 1
        return 3 * driver_steps * DRIVER_PERIOD + 0.1
    if fault in LEARNER_SIGNALS:
        return max(2 * profile.control_period, DEFAULT_TARGET_LATENCY)
    return GUARD_TARGET_LATENCY if fault in GUARD_SIGNALS else DEFAULT_TARGET_LATENCY


def inject_fault(harness, fault):
    """Returns a function for the fault's start time, because a message may still be in publication."""
    now = time.monotonic()
    if fault == Fault.DEADMAN_RELEASED:
        harness.gamepad.pressed_buttons = frozenset()
        harness.gamepad.publish_state()
    elif fault == Fault.GAMEPAD_DISCONNECTED:
        harness.gamepad.is_connected = False
        return lambda: harness.gamepad.publish_time
    elif fault in SENSOR_TOPICS:
        harness.robot.disabled_topics.add(SENSOR_TOPICS[fault])
        return lambda: harness.robot.publish_times[SENSOR_TOPICS[fault]]
    elif fault in GUARD_SIGNALS:
        harness.processes["guard"].send_signal(GUARD_SIGNALS[fault])
    else:
        harness.processes["learner"].send_signal(LEARNER_SIGNALS[fault])
    return lambda: now


def start_learning(harness):
    """Teach a very short episode. Returns with motion enabled, while the learner node is learning from it."""
    harness.robot.send_relative_goal(30)
    harness.enable_motion()
    harness.call_service(OperatorAction.TEACH)
    harness.wait_until(lambda: harness.status.state == EpisodeState.RUNNING, "the episode to start", SETUP_TIMEOUT)
    harness.gamepad.stick = (1.0, 0.0)  # with `max_speed`, the forward axis sets the speed
    harness.wait_until(lambda: harness.robot.is_moving, "the robot to move", SETUP_TIMEOUT)
    harness.wait_for_feedback_count(2)
    harness.gamepad.stick = (0.0, 0.0)  # or the stick would be ignored after the episode
    harness.gamepad.publish_state()
    harness.call_service(OperatorAction.STOP)
    harness.wait_until(lambda: harness.status.state == EpisodeState.LEARNING, "learning to start", SETUP_TIMEOUT)
    harness.wait_until_stopped()


def find_zero_time(harness, start_time):
    """The steady time of the receiver process's first zero after `start_time`, or None."""
    zero_times = map(float, re.findall(r"^zero (\S+)\n", harness.read_log("receiver"), re.MULTILINE))
    return next((t for t in zero_times if t > start_time), None)


def measure_stop_latency(harness, fault, is_during_learning):
    """Seconds until a zero reaches the receiver process, and until one reaches the fake base.

    Returns None if the setup failed: the robot was not moving, or the learner node was not learning.
    """
    robot = harness.robot
    harness.clear_faults()
    try:
        if is_during_learning:
            start_learning(harness)
        else:
            harness.enable_motion()
        harness.gamepad.stick = (1.0, 0.0)
        harness.gamepad.publish_state()
        harness.wait_until(lambda: robot.is_moving, "the robot to move", SETUP_TIMEOUT)
    except AssertionError:
        return None
    time.sleep(random.uniform(0, robot.profile.control_period))
    if not robot.is_moving or (is_during_learning and harness.status.state != EpisodeState.LEARNING):
        return None
    start_index, start_time = len(robot.received_commands), time.monotonic()
    get_fault_time = inject_fault(harness, fault)
    base_time = harness.wait_until(
        lambda: next((t for t, command in robot.received_commands[start_index:] if command == ZERO_VELOCITY), None),
        "a zero command",
    )
    receiver_time = harness.wait_until(lambda: find_zero_time(harness, start_time), "a zero at the receiver process")
    if fault in (Fault.LEARNER_KILLED, Fault.GUARD_KILLED):
        harness.wait_for_exit("guard" if fault == Fault.GUARD_KILLED else "learner")
    return receiver_time - get_fault_time(), base_time - get_fault_time()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("faults", nargs="*", type=Fault, default=list(Fault), help=", ".join(Fault))
    parser.add_argument("--robot", default="burger")
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--learning", action="store_true")
    parser.add_argument("--transport", choices=TRANSPORT_ENVIRONMENTS, default="localhost")
    options = parser.parse_args()
    if options.transport == "udp" and [name for _, name in socket.if_nameindex()] != ["lo"]:
        parser.error("--transport udp does not confine discovery to localhost: run it under .ci/loopback-only")
    os.environ.update(TRANSPORT_ENVIRONMENTS[options.transport])
    harness_class = SlowLearnerHarness if options.learning else RobotHarness
    with (
        tempfile.TemporaryDirectory() as directory,
        harness_class(Path(directory), options.robot, patience=0.0) as harness,
    ):
        if options.learning:
            train_model(options.robot, harness.model_path)
        harness.start_process("receiver", [sys.executable, "-c", RECEIVER_PROGRAM])
        harness.wait_until(lambda: harness.node.count_subscribers("/cmd_vel") == 2, "the receiver process")
        harness.prepare_nodes()
        for fault in options.faults:
            samples, retry_count, target = [], 0, compute_target_latency(fault, harness.robot.profile)
            while len(samples) < options.count:
                if (sample := measure_stop_latency(harness, fault, options.learning)) is None:
                    retry_count += 1
                else:
                    samples.append(sample)
            latencies, base_latencies = zip(*samples, strict=True)
            pass_count = sum(latency <= target for latency in latencies)
            print(
                f"{fault:12} median {median(latencies):.3f} s, maximum {max(latencies):.3f} s, target {target:.2f} s: "
                f"{pass_count} of {len(latencies)} within it (fake base: maximum {max(base_latencies):.3f} s, "
                f"{sum(latency <= target for latency in base_latencies)} within it; {retry_count} setups repeated)",
                flush=True,
            )


if __name__ == "__main__":
    main()
