import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from jaql_nav.learning.lwr import LocallyWeightedRegressor

SEEDS = st.integers(0, 1000)


def generate_examples(seed, example_count=200, feature_count=3):
    rng = np.random.default_rng(seed)
    examples = rng.uniform(-1, 1, (example_count, feature_count))
    return examples, np.sin(2 * examples).sum(axis=1), rng


@settings(max_examples=25)
@given(SEEDS)
def test_prediction_matches_weighted_ridge_regression_on_the_neighbours(seed):
    examples, targets, rng = generate_examples(seed)
    query = rng.uniform(-0.5, 0.5, (1, 3))
    distances = np.linalg.norm(examples - query, axis=1)
    nearest = np.argsort(distances)[:20]
    bandwidth = distances[nearest].max()
    kernel = np.exp(-2 * (distances[nearest] / bandwidth) ** 2)
    ridge = Ridge(alpha=0.01 * bandwidth**2).fit(
        examples[nearest], targets[nearest], sample_weight=kernel / kernel.sum()
    )

    regressor = LocallyWeightedRegressor(ridge=0.01).fit(examples, targets)
    assert regressor.combine_targets(regressor.find_neighbourhoods(query)) == pytest.approx(ridge.predict(query))


@settings(max_examples=25)
@given(SEEDS)
def test_interpolation_is_finite_and_extrapolation_is_nan(seed):
    examples, targets, _ = generate_examples(seed)
    regressor = LocallyWeightedRegressor().fit(examples, targets)
    assert np.isfinite(regressor.predict(examples)).all()
    assert np.isnan(regressor.predict(2.5 * np.vstack([np.eye(3), -np.eye(3)]))).all()


def test_query_off_a_line_of_examples_is_nan():
    line = np.linspace(0, 1, 50)
    regressor = LocallyWeightedRegressor().fit(np.column_stack([line, line]), line)
    on_line, off_line = regressor.predict([[0.5, 0.5], [0.55, 0.45]])
    assert on_line == pytest.approx(0.5, abs=1e-3)
    assert np.isnan(off_line)


def test_query_with_fewer_than_min_neighbors_in_radius_is_nan():
    examples = [[0.0], [0.1], [0.2], [5.0], [5.1]]
    regressor = LocallyWeightedRegressor(radius=1, min_neighbors=3).fit(examples, [1, 1, 1, 2, 2])
    assert regressor.predict([[0.1], [5.05], [2.5]]) == pytest.approx([1, np.nan, np.nan], nan_ok=True)


def test_identical_examples_give_their_mean():
    regressor = LocallyWeightedRegressor().fit(np.ones((4, 2)), [1, 2, 3, 6])
    assert regressor.predict([[1, 1]]) == pytest.approx([3])


def test_regressor_follows_the_scikit_learn_estimator_api():
    examples, targets, _ = generate_examples(0, example_count=5000)
    regressor = clone(LocallyWeightedRegressor(n_neighbors=30))
    assert regressor.get_params()["n_neighbors"] == 30
    with pytest.raises(NotFittedError):
        regressor.predict(examples)
    multi_output_targets = np.column_stack([targets, -targets])
    pipeline = make_pipeline(StandardScaler(), regressor).fit(examples, multi_output_targets)
    assert pipeline.score(examples, multi_output_targets) > 0.99
    with pytest.raises(ValueError, match="expecting 3 features"):
        regressor.predict([[0.0]])
