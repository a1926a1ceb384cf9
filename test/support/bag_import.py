"""One minute of driving, and helpers that import it without writing a bag."""

from pathlib import Path

import numpy as np

from jaql_nav.bags.importer import BagImport
from jaql_nav.bags.reader import Bag
from jaql_nav.learning.step_response import measure_response
from jaql_nav.profile import load_profile
from jaql_nav.sim.hardware import Dynamics
from test.support.bags import fit_episodes, generate_random_log

BURGER = load_profile("burger")
DYNAMICS = Dynamics(delay=0.2, lag=0.15, speed_gain=0.9, turn_gain=0.8)
ODOMETRY, COMMANDS = generate_random_log(dynamics=DYNAMICS)
SHORT_LOG = {"/odom": ODOMETRY[:400], "/cmd_vel": COMMANDS[:200]}  # the first 20 s


def import_log(odometry=ODOMETRY, commands=COMMANDS):
    return BagImport(Bag({"/odom": odometry}, {"/cmd_vel": commands}), Path("bag"), BURGER)


def measure_learned_response(episodes):
    return measure_response(fit_episodes(episodes[::-1], BURGER))


def assert_contains_short_log(bag):
    np.testing.assert_allclose(bag.odometry["/odom"], SHORT_LOG["/odom"], rtol=0, atol=1e-6)
    np.testing.assert_allclose(bag.commands["/cmd_vel"], SHORT_LOG["/cmd_vel"], rtol=0, atol=1e-6)
