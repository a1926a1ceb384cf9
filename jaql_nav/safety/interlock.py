"""Whether motion is enabled: the dead-man, the watchdogs, and the latch that a fault sets."""

import math
import uuid
from collections.abc import Hashable

from jaql_nav.common.enums import TIMEOUT_OUTCOMES, InputSource, Outcome
from jaql_nav.common.geometry import ZERO_VELOCITY, Velocity
from jaql_nav.common.messages import CommandRequest
from jaql_nav.perception.scan import ProcessedScan
from jaql_nav.profile import Profile
from jaql_nav.safety.scan_watchdog import ScanWatchdog
from jaql_nav.safety.watchdog import SensorWatchdog, Watchdog

GAMEPAD_TIMEOUT = 0.22  # seconds: over four autorepeat periods of the joy nodes, and a zero still arrives within 0.3 s
FROZEN_GAMEPAD_TIMEOUT = 10.0  # seconds of manual motion on unchanged input; a gamepad out of range repeats its state

_MIN_LEARNER_DEADLINE = 0.3  # seconds from the last request to a zero at the base
_STOP_LATENCY = 0.05  # seconds reserved for detecting a timeout and delivering the zero
_MAX_LEASE_DURATION = 0.35  # seconds, so that a zero arrives within 0.5 s of a stall even if every input is slow
_LEASE_GRACE_PERIOD = 0.03  # seconds after a watchdog's deadline, for the guard node to send the zero itself
_MIN_STALL_DURATION = 0.15  # seconds without a renewal, after which a timeout is attributed to the guard node
_GUARD_STALLED = "the guard node stalled"
_UNOBSERVED_SECTOR = "no laser on scan observes the direction of travel"
_SOURCE_LABELS = {
    InputSource.ODOMETRY: "odom",
    InputSource.GAMEPAD: "joy",
    InputSource.LEARNER: "the learner node",
}


class Interlock:
    """Issues an `enable_token` at a press of the dead-man, and revokes it at a release or a fault.

    Every `now` is in seconds on a steady clock. A dead-man that is already pressed when the interlock starts, or
    when a fault clears, is ignored. Without `require_deadman` the first token needs no press, and an episode that
    waits for a token counts as a press.

    Attributes:
        stop_outcome: what revoked the previous token.
        fault: a description of what currently prevents a token.
    """

    def __init__(self, profile: Profile, require_deadman: bool = True, timeout_margin: float = 0.0) -> None:
        self._require_deadman, self._timeout_margin = require_deadman, timeout_margin
        learner_timeout = max(2 * profile.control_period, _MIN_LEARNER_DEADLINE) - _STOP_LATENCY
        self._max_request_interval = learner_timeout
        self._frozen_timeout = (
            FROZEN_GAMEPAD_TIMEOUT - 2 * profile.control_period
        )  # the stop itself is within the limit
        self._scans = ScanWatchdog(timeout_margin)
        self._watchdogs = {
            InputSource.ODOMETRY: SensorWatchdog(timeout_margin),
            InputSource.GAMEPAD: Watchdog(GAMEPAD_TIMEOUT + timeout_margin),
            InputSource.LEARNER: Watchdog(learner_timeout + timeout_margin),
        }
        self._input_errors: dict[InputSource, str] = {}
        self._base_error: str | None = None
        self._failsafe_error: str | None = None
        self._expired_token: str | None = None
        self._lease_time, self._lease_deadline = 0.0, math.inf
        self._request = CommandRequest()
        self._is_deadman_pressed: bool | None = None
        self._gamepad_state: Hashable = None
        self._frozen_duration = 0.0  # seconds of manual motion since that state changed
        self._is_enable_requested = not require_deadman
        self._latched_fault: str | None = None
        self.enable_token: str | None = None
        self.stop_outcome: Outcome | None = None
        self.fault: str | None = None

    @property
    def command(self) -> Velocity:
        """The requested command if it carries the current token and a laser observes its direction, or else zero."""
        is_enabled = self.enable_token and self._request.enable_token == self.enable_token
        return self._request.command if is_enabled and not self.scan_error else ZERO_VELOCITY

    @property
    def scan_error(self) -> str | None:
        """Why the latest scans do not allow the requested command. This pauses motion, and only a timeout latches."""
        if not self._scans.is_sector_rejected(self._request.command.speed):
            return None
        return self._input_errors.get(InputSource.SCAN, _UNOBSERVED_SECTOR)

    @property
    def reason(self) -> str | None:
        """A description of why motion is disabled."""
        if self.enable_token or self.fault:
            return self.fault
        cause = f"stopped because {self._latched_fault}: " if self._latched_fault else ""
        if not self._require_deadman:
            return f"{cause}start an episode, or press the dead-man"
        if self._is_deadman_pressed:
            return f"{cause}release the dead-man and press it again"
        return "the dead-man is not held"

    def record_message(self, now: float, source: InputSource, stamp: Hashable) -> bool:
        """Record a valid message. Returns whether its stamp is new."""
        self.update(now)  # a gap that this message ends is still a fault
        self._input_errors.pop(source, None)
        return self._watchdogs[source].record_message(now, stamp)

    def reject_message(self, source: InputSource, error: str) -> None:
        """Record an invalid message, which does not reset the watchdog."""
        self._input_errors[source] = error

    def on_scan(self, now: float, stamp: float, scan: ProcessedScan) -> bool:
        """Record a usable scan. Returns whether its stamp is new."""
        self.update(now)
        is_new = self._scans.record_scan(now, stamp, scan)
        if not self._scans.has_rejected_scan:
            self._input_errors.pop(InputSource.SCAN, None)
        return is_new

    def reject_scan(self, source_id: Hashable, error: str) -> None:
        self._scans.reject_scan(source_id)
        self.reject_message(InputSource.SCAN, error)

    def on_gamepad(self, now: float, stamp: Hashable, is_deadman_pressed: bool, state: Hashable = None) -> None:
        """`state` holds every axis and button."""
        if (state, is_deadman_pressed) != (self._gamepad_state, self._is_deadman_pressed):
            self._gamepad_state, self._frozen_duration = state, 0.0
        self.record_message(now, InputSource.GAMEPAD, stamp)
        self._is_enable_requested |= is_deadman_pressed and self._is_deadman_pressed is False
        self._is_deadman_pressed = is_deadman_pressed
        self.update(now)

    def on_request(self, now: float, request: CommandRequest) -> None:
        if self.record_message(now, InputSource.LEARNER, request.sequence_number):
            if self._request.is_manual and any(self.command):
                self._frozen_duration += min(max(request.t - self._request.t, 0.0), self._max_request_interval)
            self._request = request
            self._is_enable_requested |= request.is_episode_waiting and not self._require_deadman
        self.update(now)

    def set_base_error(self, error: str | None) -> None:
        """Record why commands would not reach the base, or None if they would."""
        self._base_error = error

    def set_failsafe_status(self, error: str | None, expired_token: str | None) -> None:
        """Record why the failsafe process could not stop the base, and the latest token for which it has."""
        self._failsafe_error, self._expired_token = error, expired_token

    def renew_lease(self, now: float) -> float:
        """Call `update`, and return the time from which the failsafe process must send zeros, unless it is renewed."""
        self.update(now)
        if not self.enable_token:
            return now
        deadlines = [watchdog.deadline for watchdog in self._get_required_watchdogs().values()]
        self._lease_time = now
        self._lease_deadline = min(
            min(self._scans.deadline, *deadlines) + _LEASE_GRACE_PERIOD,
            now + _MAX_LEASE_DURATION + self._timeout_margin,
        )
        return self._lease_deadline

    def update(self, now: float) -> None:
        """Check the watchdogs, and issue or revoke the token."""
        outcome, self.fault = self._find_fault(now) or (None, None)
        if self.fault is None and self._require_deadman and not self._is_deadman_pressed:
            outcome = Outcome.RELEASED
        if outcome is None and self._is_enable_requested:
            self.enable_token = self.enable_token or uuid.uuid4().hex[:8]
            self._is_enable_requested, self._latched_fault = False, None
        elif outcome is not None and self.enable_token:
            self.enable_token, self.stop_outcome, self._latched_fault = None, outcome, self.fault
            self._lease_deadline = math.inf
        if self._require_deadman or self.stop_outcome:
            self._is_enable_requested = False  # a press during a fault is not deferred until the fault clears

    def _get_required_watchdogs(self) -> dict[InputSource, Watchdog]:
        return {
            source: watchdog
            for source, watchdog in self._watchdogs.items()
            if source != InputSource.GAMEPAD or self._require_deadman
        }

    def _find_fault(self, now: float) -> tuple[Outcome, str] | None:
        request = self._request
        if now > self._lease_deadline and now - self._lease_time > _MIN_STALL_DURATION + self._timeout_margin:
            return Outcome.NO_GUARD, _GUARD_STALLED  # first, because a stall also times out the inputs
        if self._scans.is_timed_out(now):
            return Outcome.NO_SCAN, f"scan {self._describe_timeout(InputSource.SCAN, self._scans)}"
        for source, watchdog in self._get_required_watchdogs().items():
            if watchdog.is_timed_out(now):
                return TIMEOUT_OUTCOMES[source], f"{_SOURCE_LABELS[source]} {self._describe_timeout(source, watchdog)}"
        if self._scans.is_sector_timed_out(now, request.command.speed):
            return Outcome.NO_SCAN, _UNOBSERVED_SECTOR
        if request.is_manual and any(request.command) and self._frozen_duration >= self._frozen_timeout:
            return Outcome.NO_GAMEPAD, f"joy has not changed for {FROZEN_GAMEPAD_TIMEOUT:g} s, as when out of range"
        if self._base_error:
            return Outcome.NO_BASE, self._base_error
        if self._failsafe_error:
            return Outcome.NO_GUARD, self._failsafe_error
        if self.enable_token and self.enable_token == self._expired_token:
            return Outcome.NO_GUARD, _GUARD_STALLED
        timed_out_input = self._request.timed_out_input
        if timed_out_input == InputSource.LEARNER:
            return Outcome.NO_LEARNER, "the learner node has stalled or shut down"
        if timed_out_input:
            return TIMEOUT_OUTCOMES[timed_out_input], f"the learner node receives nothing from {timed_out_input}"
        return None

    def _describe_timeout(self, source: InputSource, watchdog: Watchdog | ScanWatchdog) -> str:
        if source in self._input_errors:
            return f"is unusable: {self._input_errors[source]}"
        if watchdog.is_stamp_repeated:
            return "repeats one stamp"
        return "has timed out" if watchdog.has_received else "has not been received"
