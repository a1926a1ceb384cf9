import math

import numpy as np
import pytest

from jaql_nav.learning.dynamics import ResponseParameters
from jaql_nav.planning.motion_model import MotionModel, State

IDEAL = ResponseParameters(1, 1e-6, 1e-6, 1e6, 1e6, 1, 1, 0.1, 1e-6, 0, 1e-6, 1e6, 1e6, 1e6)


def hold_command(parameters, speed, turn, duration):
    model, state = MotionModel(parameters, np.zeros((2, 2, 2)), np.ones(2)), State()
    state.speed_command, state.turn_command = speed, turn
    for _ in range(round(duration / 0.1)):
        model.advance(state, 0.1)
    return state


@pytest.mark.parametrize(("speed", "turn"), [(0.5, 1.0), (-0.3, 0.4), (1.0, -2.0)])
def test_constant_command_follows_a_circle(speed, turn):
    state, radius = hold_command(IDEAL, speed, turn, 2.0), speed / turn
    expected = (radius * math.sin(2 * turn), radius * (1 - math.cos(2 * turn)), 2 * turn)
    assert (state.x, state.y, state.yaw) == pytest.approx(expected, abs=0.003)


def test_lag_acceleration_and_dead_band_have_their_closed_forms():
    assert hold_command(IDEAL._replace(speed_lag=0.5), 1, 0, 1.0).speed == pytest.approx(1 - math.exp(-2))
    assert hold_command(IDEAL._replace(acceleration=0.4), 1, 0, 1.0).speed == pytest.approx(0.4)
    assert hold_command(IDEAL._replace(speed_dead_band=0.1), 0.03, 0, 1.0).speed < 0.001


def test_curvature_limit_prevents_turning_in_place():
    car = IDEAL._replace(rest_turn_limit=0, curvature_limit=1.5)
    assert hold_command(car, 0, 1, 1.0).yaw == 0
    assert hold_command(car, -0.4, 1, 1.0).turn == pytest.approx(0.6)
