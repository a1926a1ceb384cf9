"""Locally weighted regression that detects extrapolation."""

from typing import NamedTuple

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.neighbors import KDTree
from sklearn.utils.validation import check_array, check_is_fitted, check_X_y

from jaql_nav.common.geometry import Array

_BATCH_SIZE = 4096  # queries: bounds memory, and lets other threads run between batches


class Neighbourhoods(NamedTuple):
    """The k nearest examples of n queries. Nothing here depends on the targets, so value iteration can reuse it."""

    indices: Array  # (n, k)
    kernel: Array  # (n, k): from 0 to 1
    weights: Array  # (n, k): a prediction is the dot product of a row with those examples' targets
    weight_gradients: Array  # (n, k, features): with respect to the query
    is_known: Array  # (n,): whether the query lies inside the data


class LocallyWeightedRegressor(RegressorMixin, BaseEstimator):
    """Fits a kernel-weighted linear model around each query, and predicts NaN for an unknown query.

    A query is unknown if too few examples lie within `radius`, or if it is outside Cook's ellipsoid around them:
    that is, if its leverage exceeds the largest of theirs. Scale the features so that distances are comparable.

    Args:
        n_neighbors: the maximum number of examples in one local model.
        radius: examples beyond this distance have no weight.
        min_neighbors: the minimum number of examples within `radius` for a prediction.
        ridge: penalty on the slopes, as a fraction of the neighbourhood's squared radius.
    """

    def __init__(
        self, n_neighbors: int = 20, radius: float = np.inf, min_neighbors: int = 1, ridge: float = 0.003
    ) -> None:
        self.n_neighbors = n_neighbors
        self.radius = radius
        self.min_neighbors = min_neighbors
        self.ridge = ridge

    def fit(self, X: Array, y: Array) -> "LocallyWeightedRegressor":  # noqa: N803
        """Store examples X (n, features) with targets y (n,) or (n, outputs)."""
        self.examples_, self.targets_ = check_X_y(X, y, dtype=float, multi_output=True, y_numeric=True)
        self.n_features_in_ = self.examples_.shape[1]
        self.tree_ = KDTree(self.examples_, leaf_size=15)
        return self

    def predict(self, X: Array) -> Array:  # noqa: N803
        check_is_fitted(self)
        neighbourhoods = self.find_neighbourhoods(check_array(X, dtype=float))
        predictions = self.combine_targets(neighbourhoods)
        predictions[~neighbourhoods.is_known] = np.nan
        return predictions

    def combine_targets(self, neighbourhoods: Neighbourhoods) -> Array:
        """Each local model's prediction, whether or not its query is known."""
        return np.einsum("qk,qk...->q...", neighbourhoods.weights, self.targets_[neighbourhoods.indices])

    def find_neighbourhoods(self, queries: Array) -> Neighbourhoods:
        """The local model of each of `queries` (n, features)."""
        if queries.shape[1] != self.n_features_in_:
            name, expected = type(self).__name__, self.n_features_in_
            raise ValueError(f"X has {queries.shape[1]} features, but {name} is expecting {expected} features as input")
        starts = range(0, len(queries), _BATCH_SIZE)
        batches = [self._solve_batch(queries[start : start + _BATCH_SIZE]) for start in starts]
        return Neighbourhoods(*map(np.concatenate, zip(*batches, strict=True)))

    def _solve_batch(self, queries: Array) -> Neighbourhoods:
        distances, indices = self.tree_.query(queries, min(self.n_neighbors, len(self.examples_)))
        is_in_radius = distances <= self.radius
        bandwidth = np.clip(distances[:, -1:], 1e-9, self.radius)
        kernel = np.exp(-2 * (distances / bandwidth) ** 2) * is_in_radius
        normalized_kernel = kernel / np.maximum(kernel.sum(axis=1, keepdims=True), 1e-300)

        # Centring on the neighbours' weighted mean decouples the intercept from the slopes.
        offsets = (self.examples_[indices] - queries[:, None]) / bandwidth[..., None]
        mean = normalized_kernel[:, None] @ offsets
        deviations = offsets - mean
        covariance = (deviations * normalized_kernel[..., None]).transpose(0, 2, 1) @ deviations
        precision = np.linalg.inv(covariance + self.ridge * np.eye(queries.shape[1]))
        scaled_deviations = deviations @ precision
        weights = normalized_kernel * (1 - np.einsum("qkd,qd->qk", scaled_deviations, mean[:, 0]))
        weight_gradients = scaled_deviations * (normalized_kernel / bandwidth)[..., None]

        leverage = np.einsum("qd,qde,qe->q", mean[:, 0], precision, mean[:, 0])
        max_leverage = (np.einsum("qkd,qkd->qk", scaled_deviations, deviations) * is_in_radius).max(axis=1)
        is_known = (is_in_radius.sum(axis=1) >= self.min_neighbors) & (leverage <= max_leverage + 1e-9)
        return Neighbourhoods(indices, kernel, weights, weight_gradients, is_known)
