"""The sweep kernel, checked against a direct NumPy backup."""

import numpy as np
import pytest

from jaql_nav.learning.value_iteration import sweep_values


def back_up(values, neighbours, weights, terminal_values, successors, tolerance, mean_weight):
    """The new values (columns,) of one position and velocity."""
    headings = np.linspace(0, 2 * np.pi, values.shape[2] - 1, endpoint=False)
    rows = []
    for indices, shares, terminal, (rotation, lower, upper, blend) in zip(
        neighbours, weights, terminal_values, successors, strict=True
    ):
        mixed = shares @ ((1 - blend) * values[indices, int(lower)] + blend * values[indices, int(upper)])
        row = np.append(mixed[0], np.interp(headings - rotation, headings, mixed[1:], period=2 * np.pi))
        is_aligned = np.append(True, np.abs(np.angle(np.exp(1j * (headings - rotation)))) < tolerance)
        rows.append(np.where(is_aligned & (terminal >= 0), terminal, row))
    result = np.max(rows, axis=0)
    result[0] = (1 - mean_weight) * result[0] + mean_weight * np.mean(rows, axis=0)[0]
    return result


@pytest.mark.parametrize("seed", range(3))
def test_sweep_matches_a_direct_backup(seed):
    rng, shape = np.random.default_rng(seed), (6, 3, 4)
    values = rng.random((6, 3, 9), np.float32)
    neighbours, weights = rng.integers(6, size=(*shape, 5), dtype=np.intc), rng.random((*shape, 5), np.float32) / 3
    terminal_values = np.where(rng.random(shape) < 0.3, rng.random(shape), -1).astype(np.float32)
    successors = np.dstack([rng.uniform(-4, 4, shape[1:]), *rng.integers(3, size=(2, 3, 4)), rng.random(shape[1:])])
    initial, expected = values.copy(), values.copy()
    for index in np.ndindex(shape[:2]):
        arrays = neighbours[index], weights[index], terminal_values[index], successors[index[1]]
        expected[index] = back_up(expected, *arrays, 0.5, 0.2)
    change = sweep_values(values, neighbours, weights, terminal_values, successors, 0.5, 0.2, 0, 6)
    assert values == pytest.approx(expected, abs=1e-5)
    assert change == pytest.approx(np.abs(expected - initial).max(), abs=1e-5)
