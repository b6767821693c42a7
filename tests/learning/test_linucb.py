import numpy as np
import pytest

from beamsim.learning.linucb import LinUCB

ONE = np.zeros(1, dtype=int)


def ridge_index(x, rewards, query, alpha):
    matrix = np.eye(x.shape[1]) + x.T @ x
    width = np.sqrt(query @ np.linalg.solve(matrix, query))
    return query @ np.linalg.solve(matrix, x.T @ rewards) + alpha * width


@pytest.mark.parametrize("rounds", [30, 20_000])
def test_five_arms_with_two_features_each_get_their_ridge_regression(rounds):
    rng = np.random.default_rng(1)
    x = rng.normal(size=(rounds, 2))
    arms = rng.integers(5, size=rounds)
    rewards = rng.random(rounds)
    model = LinUCB(1, 5, 2)
    model.update(np.zeros(rounds, int), x[:, None], arms[:, None], rewards[:, None])
    query = np.array([0.3, -1.0])
    expected = [ridge_index(x[arms == arm], rewards[arms == arm], query, 0.7) for arm in range(5)]
    assert model.index(ONE, query[None, None], 0.7)[0] == pytest.approx(expected, rel=1e-9)


def test_sparse_features_that_differ_between_arms_equal_their_dense_form():
    rng = np.random.default_rng(2)
    used = np.argsort(rng.random((41, 6)))[:, :3]
    values = rng.normal(size=(41, 2, 3))
    dense = np.zeros((41, 6))
    rewards = rng.random((40, 1))
    np.put_along_axis(dense, used, values[:, 1], axis=1)
    model = LinUCB(1, 2, 6)
    model.update(np.zeros(40, int), values[:40], np.ones((40, 1), int), rewards, used[:40])
    expected = ridge_index(dense[:40], rewards[:, 0], dense[40], 1.0)
    assert model.index(ONE, values[40:], 1.0, used[40:])[0, 1] == pytest.approx(expected)
