import numpy as np
import pytest
from scipy.interpolate import RegularGridInterpolator

from jaql_nav.planning.value_table import ValueTable


def test_interpolation_matches_scipy():
    rng = np.random.default_rng(0)
    values = rng.random((9, 9, 3, 2, 1 + 8)).astype(np.float32)
    table = ValueTable(values, 4.0, 0.5, np.array([-0.2, -1.0]), np.array([0.3, 2.0]))
    states = rng.uniform((-2.5, -2.5, -0.2, -1, -7), (2.5, 2.5, 0.4, 1, 7), (200, 5))
    distances = np.hypot(*states[:, :2].T)[:, None]
    warped = states[:, :2] / distances * np.log1p(distances / 0.5) / np.log1p(4.0 / 0.5)
    axes = (np.linspace(-1, 1, 9), np.linspace(-1, 1, 9), [-0.2, 0.1, 0.4], [-1.0, 1.0])
    queries = np.column_stack([warped, states[:, 2:4], states[:, 4] % (2 * np.pi)])
    by_heading = RegularGridInterpolator((*axes, np.linspace(0, 2 * np.pi, 9)), values[..., [*range(1, 9), 1]])
    assert table.evaluate(states) == pytest.approx(by_heading(queries), abs=1e-5)
    any_heading = RegularGridInterpolator(axes, values[..., 0])
    assert table.evaluate(states[:, :4]) == pytest.approx(any_heading(queries[:, :4]), abs=1e-5)


def test_states_outside_the_table_are_clamped():
    table = ValueTable(np.full((5, 5, 2, 1, 5), 7.0), 4.0, 0.5, np.zeros(2), np.ones(2))
    states = np.array([(1e6, 0, 9, 9, -1e-18), (0, -1e6, -9, -9, 2 * np.pi), (0, 0, 1, 0, 0)])
    assert table.evaluate(states) == pytest.approx(7.0)
