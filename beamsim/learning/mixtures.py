"""Exponential weights over every mixture of experts, and the best mixture in hindsight."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize
from scipy.special import roots_jacobi

from beamsim.arrays import Bools, Floats
from beamsim.learning.weights import Hedge, Shape

MAX_NODES = 1 << 20


def simplex_rule(experts: int, order: int) -> tuple[Floats, Floats]:
    """Nodes `[node, expert]` and masses `[node]` that average over the simplex.

    Stroud's conical product of Gauss–Jacobi rules: exact for polynomials of degree below 2·order.
    """
    if order ** (experts - 1) > MAX_NODES:
        raise ValueError(
            f"{experts} experts at order {order} need more than {MAX_NODES} nodes; "
            "use fewer experts or a lower order"
        )
    nodes = np.ones((1, 1))
    mass = np.ones(1)
    for placed in range(1, experts):
        roots, weights = roots_jacobi(order, 0, placed - 1)
        kept = np.repeat((1 + roots) / 2, len(nodes))[:, None]
        nodes = np.hstack([kept * np.tile(nodes, (order, 1)), 1 - kept])
        mass = np.outer(weights / weights.sum(), mass).ravel()
    return nodes, mass


def order_for(rounds: int) -> int:
    """The order that integrates the wealth of this many rounds to about one part in 10^7."""
    return int(2 * np.sqrt(rounds)) + 2


class ContinuousWeights:
    """Play the mean of the density exp(−σ L(x)) on the simplex (Hazan, Agarwal and Kale, 2007).

    The integral takes order^(experts − 1) nodes, and for log loss it is exact for 2·order − 2
    rounds. Choose the order with `order_for`: in a much longer run the density grows narrower than
    the nodes are apart, and the learner competes with them only.

    Args:
        shape: `[*batch, expert]`.
        sigma: σ, for which exp(−σ loss) is concave.
        order: Of the integration rule.

    Example:
        >>> learner = ContinuousWeights(2, sigma=1.0)
        >>> learner.update(lambda mixtures: log_loss(mixtures, np.array([1.0, 0.0])))
        >>> learner.weights.round(3)
        array([0.667, 0.333])
    """

    def __init__(self, shape: Shape, sigma: float, order: int = 32) -> None:
        *batch, experts = np.atleast_1d(shape)
        self.nodes, mass = simplex_rule(int(experts), order)
        self.hedge = Hedge((*batch, len(mass)), sigma, prior=mass)

    @property
    def weights(self) -> Floats:
        """The mixture to play, `[*batch, expert]`."""
        return self.hedge.weights @ self.nodes

    def update(self, loss: Callable[[Floats], Floats]) -> None:
        """Learn one round's `loss`, which maps mixtures `[node, expert]` to `[*batch, node]`."""
        self.hedge.update(loss(self.nodes))

    def reset(self, mask: Bools) -> None:
        """Start afresh where `mask[*batch]` is set."""
        self.hedge.reset(mask)


def log_loss(portfolios: Floats, ratios: Floats) -> Floats:
    """−ln(p·z) over the last axis: the loss of log wealth in a round.

    Args:
        portfolios: Shares of wealth, `[..., asset]`.
        ratios: Each price over the last, `[..., asset]`.

    Returns:
        The loss `[...]`, in nats.

    Example:
        >>> round(float(log_loss(np.array([0.5, 0.5]), np.array([1.0, 0.0]))), 3)
        0.693
    """
    return -np.log(np.vecdot(portfolios, ratios))


def universal_portfolio(ratios: Floats, order: int | None = None) -> Floats:
    """Cover's (1991) portfolio: the mean of all constant ones, weighted by their wealth so far.

    Args:
        ratios: Each round's price over the last, above 0, `[..., round, asset]`.
        order: Of the integration rule. The default grows as the square root of the rounds.

    Returns:
        The shares of wealth held in each round, `[..., round, asset]`.

    Example:
        >>> ratios = np.array([[2.0, 1.0], [0.5, 1.0]])
        >>> universal_portfolio(ratios)[1].round(3)
        array([0.556, 0.444])
    """
    order = order or order_for(ratios.shape[-2])
    learner = ContinuousWeights(ratios[..., 0, :].shape, sigma=1.0, order=order)
    held = np.empty(ratios.shape)
    for turn in range(ratios.shape[-2]):
        held[..., turn, :] = learner.weights
        learner.hedge.update(-np.log(ratios[..., turn, :] @ learner.nodes.T))
    return held


def best_rebalanced(ratios: Floats) -> Floats:
    """The constantly rebalanced portfolio that ends richest.

    Args:
        ratios: Each round's price over the last, above 0, `[..., round, asset]`.

    Returns:
        Its shares of wealth, `[..., asset]`.

    Example:
        >>> ratios = np.array([[2.0, 1.0], [0.5, 1.0]])
        >>> best_rebalanced(ratios).round(3)
        array([0.5, 0.5])
    """
    return np.vectorize(_best_rebalanced, signature="(t,n)->(n)")(ratios)


def _best_rebalanced(ratios: Floats) -> Floats:
    # With the total added to the loss, the minimum sums to 1 with no constraint to say so.
    def objective(stakes: Floats) -> tuple[float, Floats]:
        growth = ratios @ stakes
        return stakes.sum() - np.log(growth).mean(), 1 - (ratios / growth[:, None]).mean(axis=0)

    assets = ratios.shape[1]
    stakes = minimize(
        objective,
        np.full(assets, 1 / assets),
        jac=True,
        bounds=[(1e-15, None)] * assets,
        options={"ftol": 0, "gtol": 1e-10},
    ).x
    return stakes / stakes.sum()
