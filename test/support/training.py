"""Training, evaluation and synthetic episodes, for the tests of the ROS-free core."""

import math

import numpy as np

from jaql_nav import Scan
from jaql_nav.common.enums import Mode, Outcome
from jaql_nav.evaluation.metrics import Metrics
from jaql_nav.evaluation.schedule import build_evaluation_schedule, build_training_schedule
from jaql_nav.sim.play import play
from jaql_nav.storage.episode import STEP_DTYPE, Episode

OPEN_SPACE = Scan(np.full(360, np.inf), 0.0, math.tau / 360, 0.1, 8.0)


def train_navigator(navigator, teach=2, practise=0, task="post", dynamics=None):
    trained_count = navigator.episode.updater.stored_count
    schedule = build_training_schedule(teach, practise, validation_count=0, trained_count=trained_count)
    return [play(navigator, spec, task, dynamics) for spec in schedule]


def evaluate_navigator(navigator, scene_or_task, episode_count=5, dynamics=None):
    schedule = build_evaluation_schedule(episode_count)
    return Metrics.from_results([play(navigator, spec, scene_or_task, dynamics) for spec in schedule])


def generate_random_episode(profile, seed=0, duration=20, delay=0.0, lag=0.1, gain=1.0, bias=0.0, turn_range=(-1, 1)):
    """An episode of random turns, integrated here in small time steps and not by the simulator."""
    rng, dt = np.random.default_rng(seed), 0.005
    substep_count, step_count = round(profile.control_period / dt), round(duration / profile.control_period)
    turns = np.repeat(np.clip(rng.uniform(-1.4, 1.4, step_count), *turn_range), 4)[:step_count] * profile.max_turn_rate
    rows, (x, y, yaw, speed, turn) = [], np.zeros(5)
    for index in range(step_count * substep_count):
        if index % substep_count == 0:
            noisy_yaw = yaw + rng.normal(0, 0.001)
            rows.append((index * dt, x, y, noisy_yaw, profile.speed, turns[index // substep_count], False, 0, 0))
        if (active_index := (index - round(delay / dt)) // substep_count) >= 0:
            speed += (profile.speed - speed) * dt / lag
            turn += (gain * turns[active_index] + bias - turn) * dt / lag
        x, y, yaw = x + speed * dt * math.cos(yaw), y + speed * dt * math.sin(yaw), yaw + turn * dt
    return Episode(Mode.TEACH, Outcome.STOPPED, None, np.array(rows, dtype=STEP_DTYPE))
