"""System identification, checked on episodes with known dynamics."""

import math
from dataclasses import replace

import numpy as np
import pytest

from jaql_nav.common.geometry import Velocity
from jaql_nav.common.incremental import run_to_completion
from jaql_nav.learning.dynamics import fit_dynamics
from jaql_nav.learning.transitions import MOTION, build_dataset, split_into_segments
from test.support.profiles import load_constant_speed_profile
from test.support.training import generate_random_episode

PROFILE = load_constant_speed_profile("turtlebot4")


def build_dataset_from_episodes(*oldest_first, profile=PROFILE):
    segments = [segment for episode in oldest_first[::-1] for segment in split_into_segments(episode, profile)]
    return build_dataset(segments)


def fit_model(dataset):
    return run_to_completion(fit_dynamics(dataset, PROFILE))


def predict_steady_turn_rate(dataset, turn_command):
    commands = np.tile((PROFILE.speed, turn_command), (40, 1, 1))
    return fit_model(dataset).simulate_rollout(np.zeros((1, 2)), commands)[2][0, 1]


@pytest.mark.parametrize("control_period", [0.025, 0.125, 0.2])
@pytest.mark.parametrize("delay", [0.0, 0.17, 0.5, 0.9])
def test_delay_is_identified(control_period, delay):
    profile = replace(PROFILE, control_period=control_period)
    dataset = build_dataset_from_episodes(generate_random_episode(profile, delay=delay), profile=profile)
    assert dataset.delay == pytest.approx(delay, abs=0.11)


@pytest.mark.parametrize(("gain", "bias"), [(0.6, 0.0), (-1.0, 0.0), (0.8, 0.3)])
def test_gain_and_bias_are_identified_and_only_a_symmetric_base_is_mirrored(gain, bias):
    dataset = build_dataset_from_episodes(generate_random_episode(PROFILE, gain=gain, bias=bias, lag=0.3, delay=0.1))
    assert dataset.is_symmetric == (bias == 0)
    for turn in (-1.2, 0.0, 1.2):
        assert predict_steady_turn_rate(dataset, turn) == pytest.approx(gain * turn + bias, abs=0.08)


def test_mirroring_extends_the_command_range_to_equal_right_turns():
    dataset = build_dataset_from_episodes(generate_random_episode(PROFILE, turn_range=(0, 0.5)))
    dynamics = fit_model(dataset)
    assert (dynamics.min_command[1], dynamics.max_command[1]) == pytest.approx((-0.75, 0.75))


def test_delay_compensation_applies_the_pending_commands():
    dataset = build_dataset_from_episodes(generate_random_episode(PROFILE, delay=0.5, lag=0.02))
    sent_commands = np.array([(0.25, -1.0)] * 6 + [(0.25, 1.0)] * 4)
    state = fit_model(dataset).compensate_delay(Velocity(0.25, -1.0), sent_commands, PROFILE.control_period)
    assert complex(state.x, state.y) == pytest.approx(0.25 * complex(math.sin(0.5), 1 - math.cos(0.5)), abs=0.012)
    assert state.yaw == pytest.approx(0.5, abs=0.08)
    assert (state.speed, state.turn) == pytest.approx((0.25, 1.0), abs=0.08)


@pytest.mark.parametrize(("duration", "segment_count"), [(20, 1), (140, 4)])
def test_one_outlier_episode_is_rejected_even_if_it_is_the_newest(duration, segment_count):
    valid_episodes = [generate_random_episode(PROFILE, seed) for seed in range(3)]
    dataset = build_dataset_from_episodes(*valid_episodes, generate_random_episode(PROFILE, 9, duration, gain=-0.4))
    assert dataset.inlier_mask.tolist() == [False] * segment_count + [True] * 3


def test_valid_episodes_with_disjoint_commands_are_all_inliers():
    profile = replace(PROFILE, max_speed=0.5)
    episodes = [
        generate_random_episode(replace(profile, speed=speed), duration=5, turn_range=(turn, turn))
        for speed, turn in [(0.2, 0.5), (0.5, 0.0), (0.0, -1.0)]
    ]
    assert build_dataset_from_episodes(*episodes, profile=profile).inlier_mask.all()


def test_two_episodes_with_changed_dynamics_replace_a_long_history():
    old_episodes = [generate_random_episode(PROFILE, seed, duration=8) for seed in range(12)]
    new_episodes = [generate_random_episode(PROFILE, seed, gain=0.6, bias=0.3, delay=0.4) for seed in (20, 21)]
    dataset = build_dataset_from_episodes(*old_episodes, *new_episodes)
    assert dataset.inlier_mask.tolist() == [True] * 2 + [False] * 12
    assert predict_steady_turn_rate(dataset, 1.0) == pytest.approx(0.9, abs=0.08)


def test_uncommanded_motion_is_rejected():
    episode = generate_random_episode(PROFILE, duration=30)
    for index in range(100, 104):  # the base's safety override reverses 3 cm in each of four steps
        offset = (PROFILE.speed * PROFILE.control_period + 0.03) * np.exp(1j * episode.steps["yaw"][index])
        episode.steps["x"][index + 1 :] -= offset.real
        episode.steps["y"][index + 1 :] -= offset.imag
    speeds, _, _ = build_dataset_from_episodes(episode).transitions[:, MOTION].T
    assert speeds.min() > -0.01


def test_no_transition_spans_a_gap_in_the_recording():
    episode = generate_random_episode(PROFILE)
    episode = replace(episode, steps=np.delete(episode.steps, slice(60, 90)))
    assert len(list(split_into_segments(episode, PROFILE))) == 2
    assert predict_steady_turn_rate(build_dataset_from_episodes(episode), 1.0) == pytest.approx(1.0, abs=0.05)


def test_episode_without_motion_has_no_segments():
    episode = generate_random_episode(PROFILE)
    episode.steps["x"] = episode.steps["y"] = episode.steps["yaw"] = 0
    assert not list(split_into_segments(episode, PROFILE))
