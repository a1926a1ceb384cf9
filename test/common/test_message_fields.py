"""Yaws from quaternions, compared with the closed form."""

import math

import numpy as np
import pytest

from jaql_nav.common.message_fields import quaternions_to_yaws


@pytest.mark.parametrize("scale", [1.0, -1.0, 0.01, 100.0])
def test_yaws_equal_the_closed_form_for_any_rotation_and_norm(scale):
    quaternions = np.random.default_rng(0).normal(size=(200, 4))
    quaternions /= np.linalg.norm(quaternions, axis=1, keepdims=True)
    x, y, z, w = quaternions.T
    expected = np.arctan2(2 * (w * z + x * y), 1 - 2 * (y**2 + z**2))
    assert quaternions_to_yaws(scale * quaternions) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("yaw", [0.0, 0.3, -math.pi / 2, 3.14, -3.14])
def test_a_rotation_about_z_gives_its_angle(yaw):
    assert quaternions_to_yaws([(0, 0, math.sin(yaw / 2), math.cos(yaw / 2))]) == pytest.approx([yaw])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("invalid", [(0, 0, 0, 0), (0, 0, math.nan, 1), (0, 0, math.inf, 1), (0, 0, 1e200, 1e200)])
def test_an_invalid_quaternion_gives_nan_in_its_own_row_only(invalid):
    assert np.isnan(quaternions_to_yaws([invalid])).all()
    assert quaternions_to_yaws([invalid, (0, 0, 1, 1)]) == pytest.approx([math.nan, math.pi / 2], nan_ok=True)


def test_no_quaternions_give_no_yaws():
    assert quaternions_to_yaws([]).shape == (0,)
