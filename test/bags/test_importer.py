"""The response that is learned from a log is the base's true response, despite faults in the log."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from jaql_nav.bags.importer import format_source, parse_open_loop_axes, parse_source
from test.support.bag_import import BURGER, COMMANDS, DYNAMICS, ODOMETRY, import_log, measure_learned_response
from test.support.bags import EPOCH, generate_random_log


def assert_learned_response(result, dynamics=DYNAMICS, expected_text=""):
    speed, turn = measure_learned_response(result.episodes)
    assert turn.time == pytest.approx(dynamics.delay + dynamics.lag, abs=0.05)
    assert (speed.gain, turn.gain) == pytest.approx((dynamics.speed_gain, dynamics.turn_gain), rel=0.05)
    assert expected_text in "\n".join(result.format_summary())


def get_interval_mask(rows, start_time, end_time=math.inf):
    return (rows[:, 0] >= EPOCH + start_time - 0.01) & (rows[:, 0] < EPOCH + end_time - 0.01)


def add_offset(rows, selection, column, offset):
    rows = rows.copy()
    rows[selection, column] += offset
    return rows


@pytest.mark.parametrize("changes", [{}, {"delay": 0.4}, {"delay": 0.05, "lag": 0.4}, {"turn_gain": -1.1}], ids=str)
def test_measured_response_matches_the_simulated_dynamics(changes):
    dynamics = replace(DYNAMICS, **changes)
    result = import_log(*generate_random_log(dynamics=dynamics))
    assert_learned_response(result, dynamics)
    for response in measure_learned_response(result.episodes):
        # A time step of 0.2 s separates delay from lag only to about half a step.
        assert (response.delay, response.lag) == pytest.approx((dynamics.delay, dynamics.lag), abs=0.11)
        assert response.bias == pytest.approx(0, abs=0.01)


def test_turn_bias_is_measured():
    result = import_log(*generate_random_log(dynamics=replace(DYNAMICS, bias=0.6)))
    expected_bias = 0.6 * DYNAMICS.speed_gain * BURGER.speed
    assert measure_learned_response(result.episodes).turn.bias == pytest.approx(expected_bias, rel=0.15)


def test_turn_gain_that_halves_at_full_speed_is_learned():
    def scale_turn(t, command):
        return command[0], command[1] * (1 - 0.5 * command[0] / BURGER.speed)

    result = import_log(*generate_random_log(dynamics=DYNAMICS, modify_command=scale_turn))
    assert measure_learned_response(result.episodes).turn.gain == pytest.approx(DYNAMICS.turn_gain / 2, rel=0.1)


def add_queueing_delays(rows):
    """Messages queue for up to half a second, as on Wi-Fi."""
    rows = rows.copy()
    rows[:, 0] = np.maximum.accumulate(rows[:, 0] + 0.5 * (np.arange(len(rows)) % 50 == 7))
    return rows


def apply_real_time_factor(factor):
    return [add_offset(rows, ALL, 0, (rows[:, 0] - EPOCH) * (1 / factor - 1)) for rows in (ODOMETRY, COMMANDS)]


ALL, SECOND_HALF, EVERY_40TH = slice(None), get_interval_mask(ODOMETRY, 30), slice(5, None, 40)
FAULTS = {
    "stamps ahead": (add_offset(ODOMETRY, ALL, 1, 22.3), COMMANDS, "22.30 s ahead"),
    "stamps 96 days behind": (add_offset(ODOMETRY, ALL, 1, -96 * 86400), COMMANDS, "behind"),
    "no stamps": (ODOMETRY * (1, 0, 1, 1, 1), COMMANDS, "arrival times"),
    "clock set forward": (add_offset(ODOMETRY, SECOND_HALF, 1, 1e7), COMMANDS, "changing offset"),
    "clock set back": (add_offset(ODOMETRY, SECOND_HALF, 1, -20), COMMANDS, "1 time at a backward clock jump"),
    "slow simulation": (*apply_real_time_factor(0.3), "changing offset"),
    "fast simulation": (*apply_real_time_factor(10), "changing offset"),
    "delayed messages": (add_queueing_delays(ODOMETRY), COMMANDS, "as 1 episode"),
    "repeated messages": (np.repeat(ODOMETRY, 2, axis=0), COMMANDS, "1200 messages with a repeated stamp"),
    "yaw spikes": (add_offset(ODOMETRY, EVERY_40TH, 4, 2.0), COMMANDS, "30 messages with a spike"),
    "stamp spikes": (add_offset(ODOMETRY, EVERY_40TH, 1, -0.3), COMMANDS, "30 messages with a spike"),
    "invalid poses": (add_offset(ODOMETRY, EVERY_40TH, 2, math.nan), COMMANDS, "30 messages with no valid pose"),
    "pose jump": (add_offset(ODOMETRY, SECOND_HALF, 2, 0.1), COMMANDS, "1 time at a pose jump"),
    "many gaps": (ODOMETRY[np.arange(len(ODOMETRY)) % 120 < 100], COMMANDS, "9 times at a gap"),
    "4.6 Hz": (ODOMETRY[np.arange(0, len(ODOMETRY) - 1, 20 / 4.6).round().astype(int)], COMMANDS, "as 1 episode"),
    "outlier commands": (ODOMETRY, add_offset(COMMANDS, slice(150, None, 200), 2, 1e300), "0.3 s with commands over"),
    "commands begin late": (ODOMETRY, COMMANDS[100:], "10.0 s before the first command"),
    "commands are lost": (ODOMETRY, COMMANDS[~get_interval_mask(COMMANDS, 20, 35)], "no recorded command"),
    "commands end early": (ODOMETRY, COMMANDS[:300], "no recorded command"),
    "commands only on change": (ODOMETRY, COMMANDS[np.diff(COMMANDS[:, 1:], axis=0, prepend=0).any(axis=1)], "holds"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_fault_is_reported_and_does_not_change_the_learned_response(fault):
    odometry, commands, expected_text = FAULTS[fault]
    assert_learned_response(import_log(odometry, commands), expected_text=expected_text)


def test_command_timeout_of_the_base_is_detected():
    odometry, commands = generate_random_log(
        dynamics=DYNAMICS, modify_command=lambda t, command: (0, 0) if t % 3 > 2.69 else command
    )
    result = import_log(odometry, commands[np.arange(len(commands)) % 30 <= 22])
    assert_learned_response(result, expected_text="stops after about 0.5 s")


def test_steps_with_the_motors_off_are_dropped():
    log = generate_random_log(dynamics=DYNAMICS, modify_command=lambda t, command: (0, 0) if t > 25 else command)
    assert_learned_response(import_log(*log), expected_text="nonzero commands and a constant odometry pose")


def test_commands_slightly_beyond_the_limits_are_kept_unchanged():
    log = generate_random_log(robot="turtlebot4", dynamics=DYNAMICS)
    assert_learned_response(import_log(*log), expected_text="Kept commands beyond the profile's limits")


@pytest.mark.parametrize(
    ("name", "axes", "source"),
    [
        ("bag", set(), "bag [0123456789ab]"),
        ("bag", {"speed"}, "bag (speed not measured) [0123456789ab]"),
        ("bag", {"turn"}, "bag (turn not measured) [0123456789ab]"),
        ("a [1]\n", {"turn", "speed"}, "a [1]\n (speed and turn not measured) [0123456789ab]"),
        ("a (turn not measured) [1]/b", set(), "a (turn not measured) [1]/b [0123456789ab]"),
    ],
)
def test_source_has_the_format_that_existing_models_store(name, axes, source):
    assert format_source(Path(name), axes, "0123456789ab") == source
    assert parse_source(source) == (axes, "0123456789ab")
    assert parse_open_loop_axes(source) == axes


def test_empty_source_has_no_open_loop_axes_or_fingerprint():
    assert parse_source("") == (set(), None)
