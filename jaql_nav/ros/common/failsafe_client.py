"""The guard node's side of the failsafe process: start it, monitor it, and renew its lease."""

import json
import socket
import subprocess
import sys
import time
from contextlib import suppress

from rclpy.node import Node

from jaql_nav.ros.common.failsafe_protocol import Channel, FailsafeConfig, FailsafeStatus, Lease
from jaql_nav.ros.common.velocity_publisher import VelocityPublisher

# In seconds.
_HEARTBEAT_TIMEOUT = 1.0
_STARTUP_TIMEOUT = 60.0  # until the first heartbeat
_MIN_RESTART_INTERVAL = 2.0
_EXIT_TIMEOUT = 3.0  # it first publishes zeros for up to a second


class FailsafeClient:
    """Only `close` waits for the process.

    Attributes:
        is_ready: whether its publisher has matched the subscribers of `cmd_vel`.
        expired_token: the latest enable token for which the process has published zeros.
    """

    is_ready: bool
    _leased_token: str | None
    _sent_lease: Lease
    _start_time: float

    def __init__(self, node: Node, velocity_publisher: VelocityPublisher, timeout_margin: float) -> None:
        self._velocity_publisher, self._heartbeat_timeout = velocity_publisher, _HEARTBEAT_TIMEOUT + timeout_margin
        clock_topic, use_sim_time = node.resolve_topic_name("/clock"), node.get_parameter("use_sim_time").value
        self._config = FailsafeConfig(node.get_namespace(), velocity_publisher.topic, clock_topic, bool(use_sim_time))
        self._start_process()

    @property
    def expired_token(self) -> str | None:
        return self._status.expired_token

    def check_process(self, is_enabled: bool) -> str | None:
        """Restart the process if it has exited or stalled. Returns why it could not stop the base, or None."""
        now, guard_publisher = time.monotonic(), self._velocity_publisher
        if status := self._channel.receive_latest_message():
            self._status, self._heartbeat_deadline = status, now + self._heartbeat_timeout
        if self._channel.is_peer_closed or now > self._heartbeat_deadline:
            self._process.kill()
            if self._process.poll() is not None and now - self._start_time > _MIN_RESTART_INTERVAL:
                self._channel.connection.close()
                self._start_process()
            return "the failsafe process has exited or stalled"
        # Any subscriber may be the base. While motion is enabled, a new one (such as a recorder) is not a fault.
        required_count = 1 if is_enabled else max(guard_publisher.subscriber_count, 1)
        self.is_ready = (
            self._status.type_name == guard_publisher.type_name and self._status.subscriber_count >= required_count
        )
        return None if self.is_ready else f"the failsafe process has not yet connected to {guard_publisher.topic}"

    def send_lease(self, enable_token: str | None, deadline: float) -> None:
        """Zeros are published from `deadline`, a `time.monotonic()`; or immediately, once the token is None."""
        publisher = self._velocity_publisher
        if enable_token:
            self._leased_token = enable_token
        lease = Lease(publisher.type_name, publisher.frame, self._leased_token, deadline if enable_token else 0.0)
        if lease != self._sent_lease and self._channel.send_message(lease):
            self._sent_lease = lease

    def close(self) -> None:
        self._channel.connection.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_EXIT_TIMEOUT if self._status != FailsafeStatus() else 0)
        self._process.kill()
        self._process.wait()

    def _start_process(self) -> None:
        """In a new session, so that a signal to the guard node's process group does not reach it."""
        connection, child_connection = socket.socketpair(type=socket.SOCK_SEQPACKET)
        command = [sys.executable, "-m", "jaql_nav.ros.failsafe", json.dumps(self._config), *sys.argv[1:]]
        with child_connection:
            self._process = subprocess.Popen(command, stdin=child_connection.fileno(), start_new_session=True)
        self._channel, self._status = Channel(connection, FailsafeStatus), FailsafeStatus()
        self._sent_lease, self.is_ready = Lease(), False
        self._leased_token = None
        self._start_time = time.monotonic()
        self._heartbeat_deadline = self._start_time + _STARTUP_TIMEOUT
