"""The classical reinforcement learning algorithms in bench/, on problems with known solutions."""

import numpy as np
import pytest
from scipy.linalg import solve_discrete_are

from bench.classic.fuzzy import FuzzyQ
from bench.classic.problems import (
    ACTIONS,
    DISCOUNT,
    STATES,
    compute_optimal_gain,
    measure_policy_errors,
    step_match_to_sample,
    train_regulator,
)
from bench.classic.tabular import TabularQ


def test_tabular_q_learning_converges_to_the_optimal_values_of_match_to_sample():
    rng = np.random.default_rng(0)
    agent = TabularQ(ACTIONS, rng, learning_rate=0.8, discount=0.9, epsilon=0.7)
    for _ in range(1500):
        state = STATES[rng.integers(len(STATES))]
        while state is not None:
            reward, state = step_match_to_sample(state, agent.select_action(state, is_exploring=True))
            agent.update_values(reward, state)

    for position, clock, is_switch_set in STATES:
        step_count = 4 - position if is_switch_set else max(position, 1) + 4
        step_count += -(clock + step_count) % 3  # until the light is on; "right" at position 4 only advances the clock
        assert agent.q_values[position, clock, is_switch_set].max() == pytest.approx(0.9**step_count, abs=1e-3)


@pytest.mark.parametrize("dt", [1.0, 0.1, 0.001])
def test_optimal_gain_matches_scipy_riccati_solution(dt):
    root = DISCOUNT ** (dt / 2)
    ((p,),) = solve_discrete_are([[root]], [[root * dt]], [[dt]], [[dt]])
    assert compute_optimal_gain(dt) == pytest.approx(root**2 * dt * p / (dt + root**2 * dt**2 * p))


def test_fuzzy_q_learning_error_is_below_the_quantization_error_of_its_actions():
    rng, dt, actions = np.random.default_rng(0), 1.0, np.array([-1.2, -0.6, 0.0, 0.6, 1.2])
    agent = FuzzyQ([3], actions, rng, learning_rate=0.03, discount=DISCOUNT**dt, epsilon=0.2)
    optimal_controls = -compute_optimal_gain(dt) * np.linspace(-1, 1, 21)
    quantization_error = np.abs(optimal_controls[:, None] - actions).min(axis=1).mean()
    assert train_regulator(agent, dt, 5000, rng) < 0.02 < quantization_error


def test_advantage_updating_stays_accurate_at_time_steps_where_q_learning_does_not():
    assert max(measure_policy_errors(dt=0.3, seed_count=1)) < 0.02
    advantage_error, q_learning_error = measure_policy_errors(dt=0.001, seed_count=1)
    assert advantage_error < 0.02
    assert q_learning_error > 5 * advantage_error
