"""Small problems with known solutions.

    python -m bench.classic.problems

prints the errors of advantage updating and Q-learning on the linear-quadratic problem, as the time step shrinks.
"""

from itertools import product

import numpy as np

from bench.classic.advantage import AdvantageUpdating
from bench.tables import print_header, print_row

# Match-to-sample, on five positions with a switch at 0 and a feeder at 4. A state is (position, clock, is_switch_set).
# The light is on when the clock is 0. Pressing the feeder ends the episode, and is rewarded if both are on.
ACTIONS = ("left", "right", "press")
STATES = list(product(range(5), range(3), (False, True)))

# The linear-quadratic regulator. The action u is dx/dt, and the cost is x^2 + u^2 per unit of time.
DISCOUNT = 0.9  # per unit of time
CONTROLS = np.linspace(-1, 1, 101)

_LEARNING_RATES = (0.1, 0.3, 1.0)


def step_match_to_sample(state, action):
    """Returns the reward, and the next state or None."""
    position, clock, is_switch_set = state
    if (position, action) == (4, "press"):
        return float(is_switch_set and clock == 0), None
    position = min(max(position + (action == "right") - (action == "left"), 0), 4)
    return 0.0, (position, (clock + 1) % 3, is_switch_set or position == 0)


def compute_optimal_gain(dt):
    """The k of the optimal policy u = -k x, from the Riccati equation for V = -p x^2."""
    discount = DISCOUNT**dt
    p = max(np.roots([discount * dt, 1 - discount - discount * dt**2, -dt]))
    return discount * p / (1 + discount * p * dt)


def train_regulator(agent, dt, update_count, rng):
    """Train on steps from random states. Returns the greedy action's mean absolute error over x in [-1, 1]."""
    for x in rng.uniform(-1, 1, update_count):
        u = agent.select_action((x,), is_exploring=True)
        agent.update_values(-(x**2 + u**2) * dt, (x + u * dt,))
    gain, states = compute_optimal_gain(dt), np.linspace(-1, 1, 21)
    return float(np.mean([abs(agent.select_action((x,), is_exploring=False) + gain * x) for x in states]))


def compute_quadratic_features(state):
    """Features that represent V, A and Q exactly."""
    (x,) = state
    return np.array([x * x]), np.column_stack([np.full(len(CONTROLS), x * x), x * CONTROLS, CONTROLS**2])


class QuadraticQ:
    """An `Agent`: Q-learning on the quadratic features, which explores with uniformly random actions."""

    def __init__(self, rng, learning_rate, dt):
        self._weights, self._rng, self._learning_rate, self._discount = np.zeros(3), rng, learning_rate, DISCOUNT**dt

    def select_action(self, state, is_exploring):
        features = compute_quadratic_features(state)[1]
        index = self._rng.integers(len(CONTROLS)) if is_exploring else (features @ self._weights).argmax()
        self._last_features = features[index]
        return CONTROLS[index]

    def update_values(self, reward, next_state):
        target = reward + self._discount * (compute_quadratic_features(next_state)[1] @ self._weights).max()
        self._weights += self._learning_rate * (target - self._last_features @ self._weights) * self._last_features


def measure_policy_errors(dt, update_count=1000, seed_count=3):
    """The errors of advantage updating and of Q-learning, each at its best learning rate."""

    def create_advantage_agent(rng, learning_rate, dt):
        return AdvantageUpdating(compute_quadratic_features, CONTROLS, rng, learning_rate, DISCOUNT, epsilon=1.0, dt=dt)

    def measure_error(factory, learning_rate):
        rngs = map(np.random.default_rng, range(seed_count))
        return np.mean([train_regulator(factory(rng, learning_rate, dt), dt, update_count, rng) for rng in rngs])

    factories = (create_advantage_agent, QuadraticQ)
    return [min(measure_error(factory, rate) for rate in _LEARNING_RATES) for factory in factories]


def main():
    print_header(["Time step", "Advantage updating", "Q-learning"])
    for dt in (1.0, 0.1, 0.01, 0.001, 0.0001):
        print_row([f"{dt:g}", *(f"{error:.3f}" for error in measure_policy_errors(dt, seed_count=5))])


if __name__ == "__main__":
    main()
