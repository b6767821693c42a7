import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize

from beamsim import learning
from beamsim.learning import Ball, Box, GradientDescent, OnlineSvm, Simplex, bounds, tuning

# Each set, its radius about the start, and the least of g·u over it.
SETS = {
    "ball": (Ball(2.0), 2.0, lambda g: -2 * np.linalg.norm(g, axis=-1)),
    "box": (Box(-1.0, 1.0), np.sqrt(3), lambda g: -np.abs(g).sum(axis=-1)),
    "simplex": (Simplex(), np.sqrt(2 / 3), lambda g: g.min(axis=-1)),
}


@pytest.mark.parametrize("name", SETS)
def test_a_projection_is_the_nearest_point(name):
    project, _, least = SETS[name]
    points = 2 * np.random.default_rng(0).normal(size=(500, 3))
    nearest = project(points)
    assert project(nearest) == pytest.approx(nearest)
    assert np.vecdot(nearest - points, nearest) == pytest.approx(least(nearest - points))


@pytest.mark.parametrize("name", SETS)
@given(seed=st.integers(0, 2**32), rounds=st.integers(1, 200))
def test_static_bound(name, seed, rounds):
    project, radius, least = SETS[name]
    rng = np.random.default_rng(seed)
    pull = np.array([1.0, -1.0, 0.0])
    descent = GradientDescent((4, 3), project, tuning.gradient_eta(rounds, radius, 1.0))
    start = descent.point[0]
    own = np.zeros(4)
    total = np.zeros((4, 3))
    for turn in range(rounds):
        against = descent.point[3] - start + 1e-9 * pull
        gradient = np.stack([rng.normal(size=3), pull, pull * (turn - rounds / 3 + 0.1), against])
        gradient /= np.linalg.norm(gradient, axis=1, keepdims=True)
        own = own + np.vecdot(gradient, descent.point)
        total = total + gradient
        descent.update(gradient)
    assert (own - least(total)).max() <= bounds.gradient_descent(rounds, radius, 1.0) + 1e-9


@pytest.mark.parametrize("turns", [0.25, 3, 30])
def test_tracking_bound(turns):
    rounds = 3000
    angle = np.linspace(0, 2 * np.pi * turns, rounds)
    target = np.stack([np.cos(angle), np.sin(angle)], axis=1)
    path = learning.path_length(target)
    regret = 0.0
    descent = GradientDescent(2, Ball(1.0), tuning.gradient_eta(rounds, 1.0, 1.0, path))
    for point in target:
        distance = np.linalg.norm(descent.point - point)
        regret += distance
        descent.update((descent.point - point) / distance)
    assert regret <= bounds.gradient_descent(rounds, 1.0, 1.0, path)


@pytest.mark.parametrize("labelling", ["separable", "noisy", "contrary"])
def test_svm_bound(labelling):
    rounds = 3000
    radius = 4.0
    rng = np.random.default_rng(1)
    features = rng.uniform(-1, 1, (rounds, 2))
    labels = np.sign(features @ [1, 0.5] + 0.5 + (labelling == "noisy") * rng.normal(size=rounds))
    norm = np.linalg.norm(learning.with_bias(features), axis=1).max()
    svm = OnlineSvm(2, radius, tuning.gradient_eta(rounds, radius, norm))
    own = 0.0
    for turn in range(rounds):
        if labelling == "contrary":
            labels[turn] = -svm.predict(features[turn])
        own += svm.update(features[turn], labels[turn])
    best = minimize(
        lambda weights: learning.hinge_loss(weights, features, labels).mean(),
        np.zeros(3),
        constraints={"type": "ineq", "fun": lambda weights: radius**2 - weights @ weights},
    )
    assert own - rounds * best.fun <= bounds.gradient_descent(rounds, radius, norm)


def test_a_reset_returns_only_the_masked_rows_to_the_start():
    descent = GradientDescent((2, 2), Simplex(), eta=np.array([1.0, 0.5]))
    descent.update(np.array([[1.0, 0.0], [1.0, 0.0]]))
    descent.reset(np.array([True, False]))
    assert descent.point.tolist() == [[0.5, 0.5], [0.25, 0.75]]
