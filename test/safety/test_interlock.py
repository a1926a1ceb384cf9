import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jaql_nav.common.enums import InputSource
from jaql_nav.common.geometry import ZERO_VELOCITY, Velocity
from jaql_nav.common.messages import CommandRequest
from jaql_nav.perception.scan import ProcessedScan
from jaql_nav.profile import LaserConfig, list_built_in_profiles
from jaql_nav.safety.interlock import Interlock
from jaql_nav.safety.watchdog import SensorWatchdog
from test.support.profiles import load_constant_speed_profile
from test.support.training import OPEN_SPACE

SOURCES = (InputSource.SCAN, InputSource.ODOMETRY, InputSource.GAMEPAD, InputSource.LEARNER)
SCAN = ProcessedScan(OPEN_SPACE, LaserConfig())


class InterlockHarness:
    """Feeds an interlock in steps of 25 ms, from a learner that always requests motion."""

    def __init__(self, robot="burger", **options):
        self.profile = load_constant_speed_profile(robot)
        self.interlock = Interlock(self.profile, **options)
        period_steps = round(self.profile.control_period / 0.025)
        self.step_intervals = {"scan": period_steps, "odometry": 2, "gamepad": 2, "learner": period_steps}
        self.step, self.arrival_times = 0, {}

    @property
    def now(self):
        return self.step * 0.025

    def advance(self, duration, is_deadman_pressed, disabled=(), **request_fields):
        for _ in range(round(duration / 0.025)):
            self.step += 1
            for source in SOURCES:
                if source in disabled or self.step % self.step_intervals[source]:
                    continue
                self.arrival_times[source] = self.now
                if source == "gamepad":
                    self.interlock.on_gamepad(self.now, self.now, is_deadman_pressed)
                elif source == "learner":
                    fields = {"enable_token": self.interlock.enable_token} | request_fields
                    self.interlock.on_request(
                        self.now, CommandRequest(Velocity(0.1, 0.2), self.step, self.now, **fields)
                    )
                elif source == "scan":
                    self.interlock.on_scan(self.now, self.now, SCAN)
                else:
                    self.interlock.record_message(self.now, source, self.now)
            self.interlock.update(self.now)
        return self.interlock.command != ZERO_VELOCITY

    def enable_motion(self):
        assert not self.advance(2, is_deadman_pressed=False) and self.advance(1, is_deadman_pressed=True)
        return self


def test_deadman_pressed_at_startup_is_ignored():
    harness = InterlockHarness()
    assert not harness.advance(3, is_deadman_pressed=True)
    harness.enable_motion()


def test_press_during_a_fault_is_not_deferred():
    harness = InterlockHarness()
    harness.advance(1, is_deadman_pressed=False, disabled=["scan"])
    harness.advance(1, is_deadman_pressed=True, disabled=["scan"])
    assert not harness.advance(3, is_deadman_pressed=True)


def test_request_with_a_revoked_token_is_ignored():
    harness = InterlockHarness().enable_motion()
    old_token = harness.interlock.enable_token
    assert not harness.advance(0.05, is_deadman_pressed=False) and harness.interlock.stop_outcome == "released"
    assert not harness.advance(1, is_deadman_pressed=True, enable_token=old_token) and harness.interlock.enable_token
    assert harness.advance(1, is_deadman_pressed=True)


def test_release_with_a_repeated_stamp_stops_the_robot():
    harness = InterlockHarness().enable_motion()
    harness.interlock.on_gamepad(harness.now, harness.arrival_times["gamepad"], is_deadman_pressed=False)
    assert harness.interlock.command == ZERO_VELOCITY


def test_gap_is_a_fault_without_an_update_during_it():
    harness = InterlockHarness().enable_motion()
    harness.step += 40
    assert not harness.advance(1, is_deadman_pressed=True)


@pytest.mark.parametrize("robot", list_built_in_profiles())
@pytest.mark.parametrize("source", SOURCES)
def test_each_timeout_stops_the_robot_in_time_and_latches(robot, source):
    harness = InterlockHarness(robot).enable_motion()
    period = 0.025 * harness.step_intervals[source]
    limit = {"gamepad": 0.3, "learner": max(2 * period, 0.3)}.get(source, 3 * period + 0.1)
    while harness.advance(0.025, is_deadman_pressed=True, disabled=[source]):
        assert harness.now - harness.arrival_times[source] < limit - 0.025
    assert harness.interlock.stop_outcome == f"no_{source}"
    assert not harness.advance(2, is_deadman_pressed=True)
    harness.enable_motion()


def test_without_deadman_only_a_waiting_episode_clears_a_fault():
    harness = InterlockHarness(require_deadman=False)
    assert harness.advance(2, is_deadman_pressed=False, disabled=["gamepad"])
    assert not harness.advance(2, is_deadman_pressed=False, disabled=["gamepad", "scan"])
    assert not harness.advance(2, is_deadman_pressed=False, disabled=["gamepad"])
    assert harness.advance(1, is_deadman_pressed=False, disabled=["gamepad"], is_episode_waiting=True)


@settings(max_examples=30)
@given(st.lists(st.tuples(st.booleans(), st.sets(st.sampled_from(SOURCES), max_size=1)), max_size=12))
def test_motion_requires_a_release_and_a_press_after_the_last_fault(intervals):
    harness, last_deadman_state, is_latched = InterlockHarness().enable_motion(), True, False
    for is_deadman_pressed, disabled in intervals:
        is_moving = harness.advance(1.4, is_deadman_pressed, disabled)
        last_deadman_state = last_deadman_state if "gamepad" in disabled else is_deadman_pressed
        is_latched = last_deadman_state and (is_latched or bool(disabled))
        assert not is_moving or (is_deadman_pressed and not disabled and not is_latched)


def test_bursty_arrivals_do_not_shorten_the_sensor_timeout():
    watchdog = SensorWatchdog()
    for index in range(30):
        watchdog.record_message(now=0.2 * (index // 2) + 0.001 * index, stamp=0.1 * index)
    assert 0.3 <= watchdog.timeout < 0.6


@pytest.mark.parametrize("is_manual", [True, False])
def test_unchanged_gamepad_limits_only_manual_motion(is_manual):
    harness = InterlockHarness().enable_motion()
    assert harness.advance(9, is_deadman_pressed=True, is_manual=is_manual)
    assert harness.advance(1, is_deadman_pressed=True, is_manual=is_manual) != is_manual
    assert harness.interlock.stop_outcome == ("no_gamepad" if is_manual else None)
    harness.enable_motion()


@pytest.mark.parametrize("robot", list_built_in_profiles())
@pytest.mark.parametrize("source", SOURCES)
def test_lease_expires_just_after_the_watchdog_of_a_lost_input(robot, source):
    harness = InterlockHarness(robot).enable_motion()
    while harness.interlock.enable_token:
        deadline = harness.interlock.renew_lease(harness.now)
        assert harness.now < deadline <= harness.now + 0.35
        harness.advance(0.025, is_deadman_pressed=True, disabled=[source])
    assert harness.now < deadline <= harness.now + 0.031 and harness.interlock.stop_outcome != "no_guard"


def test_expired_lease_requires_a_new_press():
    harness = InterlockHarness().enable_motion()
    harness.interlock.renew_lease(harness.now)
    assert not harness.advance(3, is_deadman_pressed=True) and harness.interlock.stop_outcome == "no_guard"
    harness.enable_motion().interlock.set_failsafe_status(None, expired_token=harness.interlock.enable_token)
    assert not harness.advance(1, is_deadman_pressed=True)
    harness.enable_motion()


def test_no_token_is_issued_until_the_failsafe_is_ready():
    harness = InterlockHarness(require_deadman=False)
    harness.interlock.set_failsafe_status("not connected", expired_token=None)
    assert not harness.advance(2, is_deadman_pressed=False) and harness.interlock.reason == "not connected"
    harness.interlock.set_failsafe_status(None, expired_token=None)
    assert harness.advance(1, is_deadman_pressed=False)
