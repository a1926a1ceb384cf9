"""The real teaching window, driven by SDL key events and an SDL virtual gamepad."""

import math
import os
import signal
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing, contextmanager

import numpy as np
import pytest

from jaql_nav.common.enums import Mode, OperatorAction
from jaql_nav.control.gamepad import load_layout
from jaql_nav.learning.jaql import Jaql
from jaql_nav.sim.tasks import TASKS
from jaql_nav.storage.episode_store import EpisodeStore
from jaql_nav.visualization.window.panels import get_prompt
from test.support.gui_input import (
    TIMEOUT,
    VirtualGamepad,
    compute_turn_direction,
    open_teaching_window,
    post_key_event,
    press_and_release_key,
    pygame,
    run_frames_until,
    steer_with_keys,
)
from test.support.profiles import load_constant_speed_profile

ACTION_BUTTONS = load_layout("game_controller").action_buttons


@pytest.fixture
def model_path(tmp_path):
    return tmp_path / "robot.jaql"


@pytest.fixture
def window(model_path):
    with open_teaching_window(model_path) as window:
        yield window


@pytest.fixture
def gamepad(window):
    gamepad = VirtualGamepad()
    yield gamepad
    gamepad.disconnect()


def read_summaries(model_path):
    with EpisodeStore(model_path) as store:
        summaries = store.list_summaries()
    assert all(summary["origin"] == "simulated" for summary in summaries)
    return summaries


def read_modes_and_outcomes(model_path):
    return [(summary["mode"], summary["outcome"]) for summary in read_summaries(model_path)]


def run_frames(window, count):
    for _ in range(count):
        window.run_frame(0.1)


def remains_stationary(window):
    """Whether the robot keeps its pose for the next ten frames."""
    initial_pose = window.session.robot.pose
    run_frames(window, 10)
    return window.session.robot.pose == initial_pose


def drive_with_keys(window, duration):
    """Start an episode, and leave it running after `duration` seconds."""
    run_frames(window, 4)  # the emulated stick takes this long to center
    press_and_release_key(pygame.K_UP)
    run_frames_until(window, lambda session: session.robot.t > duration, steer_with_keys)
    for key in (pygame.K_UP, pygame.K_DOWN, pygame.K_LEFT, pygame.K_RIGHT):
        post_key_event(key, False)


def measure_colored_fraction(window):
    """The fraction of the scene view's pixels that are not grey. Unknown values are grey."""
    pixels = pygame.surfarray.array3d(window.screen)[:760:8, 80:600:8]
    return (np.ptp(pixels, axis=-1) > 10).mean()


@contextmanager
def lock_model(model_path):
    with closing(sqlite3.connect(model_path)) as connection:
        connection.execute("BEGIN IMMEDIATE")
        yield


def test_keys_teach_switch_to_practice_and_override_the_policy(window, model_path):
    session = window.session
    assert remains_stationary(window)
    assert measure_colored_fraction(window) < 0.05 and "Phase one" in get_prompt(session).headline
    press_and_release_key(pygame.K_UP)
    run_frames_until(window, lambda session: session.can_start and session.stored_count, steer_with_keys)
    assert read_modes_and_outcomes(model_path) == [("teach", "goal")]
    assert measure_colored_fraction(window) > 0.8 and "Press Enter" in get_prompt(session).hint

    press_and_release_key(pygame.K_RETURN)
    run_frames(window, 20)
    assert "Phase two: it drives" in get_prompt(session).headline
    position = session.robot.pose[:2]
    assert math.dist(session.planned_path[0], position) < 0.1 < math.dist(session.planned_path[-1], position)
    for key, direction in ((pygame.K_LEFT, 1), (pygame.K_d, -1)):
        post_key_event(key, True)
        run_frames(window, 8)
        assert session.step.turn == direction * session.profile.max_turn_rate
        assert "taken over" in get_prompt(session).headline
        post_key_event(key, False)
    run_frames_until(window, lambda session: session.stored_count == 2)
    assert read_modes_and_outcomes(model_path)[1] == ("practise", "goal")


def test_gamepad_teaches_and_switches_to_practice_and_disconnecting_it_stops_the_robot(window, model_path, gamepad):
    session = window.session
    gamepad.set_stick(left=0.1)
    assert remains_stationary(window), "a deflection inside the dead zone must not start an episode"
    gamepad.set_stick(left=1.0)
    run_frames(window, 15)
    assert session.step.turn == pytest.approx(session.profile.max_turn_rate, rel=0.01)
    run_frames_until(
        window,
        lambda session: session.stored_count,
        lambda session: gamepad.set_stick(compute_turn_direction(session.robot), forward=1.0),
    )
    assert read_modes_and_outcomes(model_path) == [("teach", "goal")]

    gamepad.set_stick()
    gamepad.set_button(ACTION_BUTTONS[OperatorAction.PRACTISE], True)
    run_frames_until(window, lambda session: session.is_running and session.robot.t > 2)
    assert session.mode == Mode.PRACTISE and not session.is_operator_steering
    gamepad.set_stick(left=-1.0)
    run_frames(window, 4)
    assert session.step.turn == pytest.approx(-session.profile.max_turn_rate, rel=0.01)

    gamepad.disconnect()
    assert remains_stationary(window) and "unplugged" in get_prompt(session).headline
    press_and_release_key(pygame.K_SPACE)
    run_frames_until(window, lambda session: session.stored_count == 2)
    assert read_modes_and_outcomes(model_path)[1] == ("practise", "goal")


def test_teaching_resumes_with_a_reconnected_gamepad(window, gamepad):
    gamepad.set_stick(forward=1.0)
    assert not remains_stationary(window)
    gamepad.disconnect()
    assert remains_stationary(window)
    reconnected_gamepad = VirtualGamepad()
    try:
        assert remains_stationary(window)
        reconnected_gamepad.set_stick(forward=1.0)
        assert not remains_stationary(window)
    finally:
        reconnected_gamepad.disconnect()


def test_switching_mode_during_an_episode_continues_the_same_episode(window, model_path):
    session = window.session
    drive_with_keys(window, 11)
    robot, episode_number = session.robot, session.episode.number
    assert session.stored_count == 0 and "It is ready" in get_prompt(session).hint
    press_and_release_key(pygame.K_RETURN)
    run_frames(window, 8)
    assert session.is_running and session.episode.mode == Mode.PRACTISE and not session.is_operator_steering
    run_frames_until(window, lambda session: session.stored_count)
    assert session.robot is robot and session.episode.number == episode_number
    assert read_modes_and_outcomes(model_path) == [("teach", "goal")]


def test_untrained_model_shows_a_notice_and_stays_in_teach_mode(window):
    press_and_release_key(pygame.K_RETURN)
    assert remains_stationary(window)
    assert window.session.mode == Mode.TEACH and "not been taught" in get_prompt(window.session).hint


def test_losing_the_focus_pauses_teaching_and_releases_the_keys(window):
    post_key_event(pygame.K_LEFT, True)
    assert not remains_stationary(window)
    pygame.event.post(pygame.event.Event(pygame.WINDOWFOCUSLOST))
    assert remains_stationary(window)
    press_and_release_key(pygame.K_SPACE)
    assert not remains_stationary(window) and window.session.step.turn == 0


def test_key_still_pressed_from_the_previous_episode_does_not_start_the_next(window, model_path):
    post_key_event(pygame.K_UP, True)
    run_frames_until(window, lambda session: session.can_start and session.stored_count)
    assert read_modes_and_outcomes(model_path) == [("teach", "out_of_view")] and remains_stationary(window)


def test_frames_are_drawn_during_learning(window, monkeypatch):
    learning_allowed, add_episode = threading.Event(), Jaql.add_episode
    monkeypatch.setattr(Jaql, "add_episode", lambda *args: learning_allowed.wait(TIMEOUT) and add_episode(*args))
    drive_with_keys(window, 6)  # long enough to drive forward after the rotation and the reverse
    press_and_release_key(pygame.K_n)
    try:
        run_frames(window, 5)
        assert get_prompt(window.session).hint == "Learning…"
    finally:
        learning_allowed.set()
    run_frames_until(window, lambda session: session.is_trained)


def test_discard_removes_only_the_latest_episode_of_this_session(window, model_path):
    def press_key_and_read_numbers(key):
        press_and_release_key(key)
        run_frames_until(window, lambda session: session.can_start)
        return [summary["number"] for summary in read_summaries(model_path)]

    drive_with_keys(window, 2)
    assert press_key_and_read_numbers(pygame.K_BACKSPACE) == []
    for expected_numbers in ([1], [1, 2]):
        drive_with_keys(window, 2)
        assert press_key_and_read_numbers(pygame.K_n) == expected_numbers
    with EpisodeStore(model_path) as other_store:
        other_store.add_episodes(other_store.load_episode(1))
    assert press_key_and_read_numbers(pygame.K_BACKSPACE) == [1, 3]
    assert press_key_and_read_numbers(pygame.K_BACKSPACE) == [1, 3]
    assert "Nothing to discard" in get_prompt(window.session).hint


def test_failed_save_and_failed_discard_can_be_retried(window, model_path):
    drive_with_keys(window, 2)
    for key, expected_episodes in ((pygame.K_n, [("teach", "stopped")]), (pygame.K_BACKSPACE, [])):
        with lock_model(model_path):
            press_and_release_key(key)
            run_frames_until(window, lambda session: session.write_error)
            assert "locked" in get_prompt(window.session).hint
        press_and_release_key(pygame.K_SPACE)
        run_frames_until(window, lambda session: session.can_start)
        assert read_modes_and_outcomes(model_path) == expected_episodes
        assert window.session.stored_count == len(expected_episodes)


@pytest.mark.parametrize("last_key", [pygame.K_UP, pygame.K_SPACE, pygame.K_n], ids=["driving", "paused", "learning"])
def test_closing_the_window_saves_the_episode(model_path, last_key):
    with open_teaching_window(model_path) as window:
        drive_with_keys(window, 3)
        press_and_release_key(last_key)
        pygame.event.post(pygame.event.Event(pygame.QUIT))
        window.run_event_loop()
    (summary,) = read_summaries(model_path)
    assert summary["seconds"] >= 2.8


def test_an_episode_can_run_in_every_task(window):
    scene_names = set()
    for _ in TASKS:
        press_and_release_key(pygame.K_k)
        run_frames_until(window, lambda session: session.can_start)
        drive_with_keys(window, 0.5)
        scene_names.add(window.session.value_map.scene.name)
    assert scene_names == set(TASKS)


@pytest.mark.parametrize(("key", "speed"), [(pygame.K_UP, 0.22), (pygame.K_DOWN, -0.15)], ids=["forward", "reverse"])
def test_robot_with_max_speed_moves_only_while_a_key_is_pressed(window, key, speed):
    for is_pressed, expected_speed in ((True, speed), (False, 0.0)):
        post_key_event(key, is_pressed)
        run_frames(window, 8)
        assert window.session.step.speed == expected_speed


def test_robot_at_constant_speed_keeps_moving_after_the_key_is_released(model_path):
    with open_teaching_window(model_path, load_constant_speed_profile("burger")) as window:
        drive_with_keys(window, 1)
        run_frames(window, 8)
        assert window.session.step.speed == 0.15


def test_hedger_values_are_unknown_far_from_its_training_data(model_path):
    with open_teaching_window(model_path, learner="hedger") as window:
        press_and_release_key(pygame.K_UP)
        run_frames_until(window, lambda session: session.stored_count, steer_with_keys)
        known_fraction = np.isfinite(window.session.value_map.values).mean()
        assert 0.02 < known_fraction < 0.95
        assert measure_colored_fraction(window) == pytest.approx(known_fraction, abs=0.04)


def start_teach_command(setup_code, *arguments, **environment_overrides):
    """Run `setup_code` and then `jaql teach` in a subprocess. An override of None unsets the variable."""
    program = f"{setup_code}\nfrom jaql_nav.cli import main\nmain()"
    environment = {name: value for name, value in (os.environ | environment_overrides).items() if value is not None}
    return subprocess.Popen(
        [sys.executable, "-c", program, "teach", *map(str, arguments)],
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


# Keeps a key pressed, and prints a line when the robot has driven for one second.
KEY_PRESS_SETUP_CODE = """
from jaql_nav.visualization.window.teaching import TeachingWindow
import pygame
run_frame = TeachingWindow.run_frame
def run_frame_with_key_pressed(window, dt):
    pygame.event.post(pygame.event.Event(pygame.KEYDOWN, key=pygame.K_LEFT))
    previous_time = window.session.robot.t
    run_frame(window, dt)
    if previous_time < 1 <= window.session.robot.t:
        print("driving", flush=True)
TeachingWindow.run_frame = run_frame_with_key_pressed
"""


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGHUP], ids=["ctrl-c", "closed terminal"])
def test_command_saves_the_episode_on_a_signal(model_path, signal_number):
    with start_teach_command(KEY_PRESS_SETUP_CODE, model_path) as process:
        try:
            assert process.stdout.readline() == "driving\n"
            process.send_signal(signal_number)
            stdout, stderr = process.communicate(timeout=TIMEOUT)
        finally:
            process.kill()
    assert (process.returncode, stdout) == (0, f"Episodes in {model_path}: 1\n"), stderr
    assert read_modes_and_outcomes(model_path) == [("teach", "stopped")]


@pytest.mark.parametrize(
    ("setup_code", "arguments", "environment", "expected_message"),
    [
        ("import sys; sys.modules['pygame'] = None", [], {}, "pip install pygame"),
        ("", [], {"SDL_VIDEODRIVER": "x11", "DISPLAY": None}, "cannot open a window"),
        ("", ["--task", "maze"], {}, "clutter"),
    ],
    ids=["no pygame", "no display", "unknown task"],
)
def test_startup_failure_prints_one_error_line(model_path, setup_code, arguments, environment, expected_message):
    with start_teach_command(setup_code, model_path, *arguments, **environment) as process:
        try:
            _, stderr = process.communicate(timeout=TIMEOUT)
        finally:
            process.kill()
    assert process.returncode == 1 and expected_message in stderr and stderr.count("\n") == 1
    assert not model_path.exists()
