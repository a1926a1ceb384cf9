"""A node that runs a coroutine: a generator that yields each condition that it waits for."""

import math
import time
from collections.abc import Callable, Generator
from typing import Any, NamedTuple

from rclpy.client import Client

from jaql_nav.errors import JaqlError
from jaql_nav.ros.common.node import JaqlNode

_SERVICE_TIMEOUT = 20.0  # seconds
_POLL_PERIOD = 0.25  # seconds


class WaitCondition(NamedTuple):
    predicate: Callable[[], object]
    timeout: float = math.inf  # seconds, on the steady clock
    timeout_message: str = ""


NodeCoroutine = Generator[WaitCondition, None, Any]


class CoroutineNode(JaqlNode):
    """Call `start_coroutine` once, and `resume_coroutine` whenever a condition may have changed.

    The node finishes when the coroutine returns.
    """

    def start_coroutine(self, coroutine: NodeCoroutine) -> None:
        self._coroutine = coroutine
        self._condition, self._wait_start_time = WaitCondition(lambda: True), time.monotonic()
        self.create_steady_timer(_POLL_PERIOD, self.resume_coroutine)

    def resume_coroutine(self) -> None:
        while not self.is_finished and self._condition.predicate():
            condition = next(self._coroutine, None)
            if condition is None:
                self.is_finished = True
                return
            self._condition, self._wait_start_time = condition, time.monotonic()
        if time.monotonic() - self._wait_start_time > self._condition.timeout:
            raise JaqlError(f"after {self._condition.timeout:g} s, {self._condition.timeout_message}")

    def call_service(self, client: Client, request: Any) -> NodeCoroutine:
        """Use with `yield from`, which evaluates to the response."""
        service = f"the service {client.srv_name}"
        yield WaitCondition(
            client.service_is_ready, _SERVICE_TIMEOUT, f"{service} is unavailable: is its node running?"
        )
        future = client.call_async(request)
        future.add_done_callback(lambda _: self.resume_coroutine())
        yield WaitCondition(future.done, _SERVICE_TIMEOUT, f"{service} has not responded: its node has hung or exited")
        return future.result()
