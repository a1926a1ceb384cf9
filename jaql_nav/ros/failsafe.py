"""The failsafe process: it publishes zero velocity, and nothing else, when the guard node's lease expires.

The guard node starts it (`FailsafeClient`), with a socket as stdin. It cannot be a thread, because rclpy holds the GIL
while `publish` blocks. It has no other publisher in use, does not log, and imports none of the core.
"""

import json
import math
import os
import select
import signal
import socket
import sys
import time
from contextlib import nullcontext

import rclpy
from geometry_msgs.msg import Twist, TwistStamped
from rclpy.duration import Duration
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.publisher import Publisher
from rclpy.signals import SignalHandlerOptions

from jaql_nav.ros.common.failsafe_protocol import FAILSAFE_NODE, Channel, FailsafeConfig, FailsafeStatus, Lease
from jaql_nav.ros.common.transport import TRANSPORTS_VARIABLE, disable_shared_memory

_ZERO_DURATION = 1.0  # seconds of zeros, after which other nodes can drive or dock
_PUBLISH_PERIOD = 0.05  # seconds between zeros, and between heartbeats
_EXIT_TIMEOUT = 10  # seconds from the guard node's exit to SIGALRM, in case DDS blocks


class Failsafe:
    def __init__(self, node: Node, topic: str, channel: Channel[Lease]) -> None:
        self._node, self._topic, self._channel = node, topic, channel
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(node)
        self._publisher: Publisher | None = None
        self._probed_count = self._confirmed_count = 0  # subscribers that were sent a zero, and acknowledged it
        self._lease = Lease()
        self._expired_token: str | None = None
        self._zero_end_time = -math.inf
        self._next_publish_time = 0.0

    def serve_leases(self) -> None:
        """Returns once the guard node has exited, and no more zeros are due."""
        channel = self._channel
        while not channel.is_peer_closed or time.monotonic() < self._zero_end_time:
            wake_time = min(self._next_publish_time, self._get_deadline())
            connections = [] if channel.is_peer_closed else [channel.connection]
            select.select(connections, [], [], max(wake_time - time.monotonic(), 0))
            now = time.monotonic()  # before receiving, so that a delay here cannot expire a lease that was renewed
            if connections:
                self._receive_lease()
            if now >= self._get_deadline():
                self._expired_token = self._lease.enable_token
                self._start_zeros()
            if time.monotonic() >= self._next_publish_time:
                self._publish_zero_and_status()
        self._executor.shutdown()

    def _get_deadline(self) -> float:
        if self._lease.enable_token in (None, self._expired_token):
            return math.inf
        return -math.inf if self._channel.is_peer_closed else self._lease.deadline

    def _receive_lease(self) -> None:
        previous, self._lease = self._lease, self._channel.receive_latest_message() or self._lease
        if self._channel.is_peer_closed:
            signal.alarm(_EXIT_TIMEOUT)
        if self._lease.type_name != previous.type_name:
            if self._publisher:
                self._node.destroy_publisher(self._publisher)
            message_type = TwistStamped if self._lease.type_name == "TwistStamped" else Twist
            self._publisher = self._node.create_publisher(message_type, self._topic, 1)
            self._probed_count = self._confirmed_count = 0
        if self._lease.enable_token != previous.enable_token:
            self._zero_end_time = -math.inf
        elif self._lease.deadline != previous.deadline and self._lease.enable_token == self._expired_token:
            self._start_zeros()  # the guard node has resumed, and may have completed the publication of an old command

    def _start_zeros(self) -> None:
        self._zero_end_time, self._next_publish_time = time.monotonic() + _ZERO_DURATION, 0.0

    def _publish_zero_and_status(self) -> None:
        self._next_publish_time = time.monotonic() + _PUBLISH_PERIOD
        self._executor.spin_once(timeout_sec=0)  # takes the latest /clock message, under `use_sim_time`
        if self._publisher:
            if time.monotonic() < self._zero_end_time:
                self._publish_zero(self._publisher)
            self._confirm_subscribers(self._publisher)
        self._channel.send_message(FailsafeStatus(self._lease.type_name, self._confirmed_count, self._expired_token))

    def _confirm_subscribers(self, publisher: Publisher) -> None:
        """A matched subscriber may not have discovered this publisher yet, so each must acknowledge one zero."""
        matched_count = publisher.get_subscription_count()
        if matched_count > self._probed_count and self._get_deadline() == math.inf:  # only while motion is disabled
            self._publish_zero(publisher)
            self._probed_count = matched_count
        self._probed_count = min(self._probed_count, matched_count)
        if self._confirmed_count >= self._probed_count or publisher.wait_for_all_acked(Duration()):
            self._confirmed_count = self._probed_count

    def _publish_zero(self, publisher: Publisher) -> None:
        message = publisher.msg_type()  # every velocity defaults to zero
        if isinstance(message, TwistStamped):
            message.header.stamp, message.header.frame_id = self._node.get_clock().now().to_msg(), self._lease.frame
        publisher.publish(message)


def _discard_native_output() -> None:
    """A full pipe must not block DDS. Python's tracebacks are kept."""
    sys.stderr = os.fdopen(os.dup(2), "w")
    with open(os.devnull, "w") as null_file:
        for descriptor in (1, 2):
            os.dup2(null_file.fileno(), descriptor)


def main() -> None:
    """The arguments are a FailsafeConfig as JSON, and then the guard node's, which may select a security enclave."""
    for signal_number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT):
        signal.signal(signal_number, signal.SIG_IGN)  # a service manager signals both processes; this must exit last
    config, channel = FailsafeConfig(*json.loads(sys.argv[1])), Channel(socket.socket(fileno=0), Lease)
    _discard_native_output()
    rclpy.init(args=sys.argv[2:], signal_handler_options=SignalHandlerOptions.NO)
    # A suspended guard node may hold the lock of the base's shared-memory port, so use that only if there is no other.
    with nullcontext() if os.environ.get(TRANSPORTS_VARIABLE) == "SHM" else disable_shared_memory():
        node = Node(
            FAILSAFE_NODE,
            namespace=config.namespace,
            cli_args=[
                "--ros-args",
                "-r",
                f"/clock:={config.clock_topic}",
                "-p",
                f"use_sim_time:={config.use_sim_time}",
            ],
            use_global_arguments=False,  # they would rename this node, and rules for the guard node would not apply
            enable_rosout=False,
            start_parameter_services=False,
        )
    Failsafe(node, config.cmd_vel_topic, channel).serve_leases()
    node.destroy_node()
    rclpy.shutdown()


if __name__ == "__main__":
    main()
