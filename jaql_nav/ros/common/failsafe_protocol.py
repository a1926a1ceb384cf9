"""The messages between the guard node and its failsafe process, over a non-blocking socket pair and not DDS."""

import json
import socket
from contextlib import suppress
from typing import Generic, NamedTuple, TypeVar

FAILSAFE_NODE = "guard_failsafe"

_MAX_MESSAGE_SIZE = 65536  # bytes


class FailsafeConfig(NamedTuple):
    """The guard node's resolved settings."""

    namespace: str
    cmd_vel_topic: str
    clock_topic: str
    use_sim_time: bool


class Lease(NamedTuple):
    """From the guard node. Each message replaces the previous one."""

    type_name: str | None = None  # of `cmd_vel`: "Twist" or "TwistStamped"
    frame: str = ""  # the `frame_id` of stamped commands
    enable_token: str | None = None  # the latest token, even if it has been revoked; None if there has been none
    deadline: float = 0.0  # the `time.monotonic()` from which zeros are published for that token


class FailsafeStatus(NamedTuple):
    """From the failsafe process, as its heartbeat."""

    type_name: str | None = None  # of its publisher
    subscriber_count: int = 0  # that are known to receive its zeros
    expired_token: str | None = None  # the latest token for which it has published zeros


MessageT = TypeVar("MessageT", Lease, FailsafeStatus)


class Channel(Generic[MessageT]):
    """One end of a SOCK_SEQPACKET socket pair, which receives messages of `message_type`."""

    def __init__(self, connection: socket.socket, message_type: type[MessageT]) -> None:
        connection.setblocking(False)
        self.connection = connection
        self.is_peer_closed = False
        self._message_type: type[MessageT] = message_type

    def send_message(self, message: Lease | FailsafeStatus) -> bool:
        """Returns False if the peer has exited or its queue is full."""
        try:
            self.connection.send(json.dumps(message).encode())
        except OSError:
            return False
        return True

    def receive_latest_message(self) -> MessageT | None:
        """Empty the queue. Returns None if it held no message."""
        latest = b""
        with suppress(BlockingIOError):
            while not self.is_peer_closed:
                with suppress(ConnectionResetError):  # reported once, before the messages that are still queued
                    packet = self.connection.recv(_MAX_MESSAGE_SIZE)
                    latest, self.is_peer_closed = packet or latest, not packet
        return self._message_type(*json.loads(latest)) if latest else None
