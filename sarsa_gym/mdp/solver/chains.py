"""The exact value of a policy's Markov chain."""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from sarsa_gym.mdp.solver.equations import REMEDY, TOO_LONG, Equations
from sarsa_gym.mdp.solver.model import SparseModel
from sarsa_gym.util.arrays import Bools, Floats, Ints

_LONGEST_EPISODE = 1e10  # Expected steps, past which a float64 solve keeps under six digits.


def value(chain: SparseModel, gamma: float, guess: Floats | None = None) -> Floats:
    """Return each state's expected discounted return."""
    if gamma < 1:
        return Equations(gamma * chain.moves).solve(chain.rewards, guess)
    labels, closed = _closed_classes(chain)
    signs = _drift_signs(chain, labels, closed)[labels]
    rising, falling = _reaches(chain, signs > 0), _reaches(chain, signs < 0)
    if (both := rising & falling).any():
        raise ValueError(
            f"state {both.argmax()} can loop to +inf or to -inf, so it has no value; {REMEDY}"
        )
    v = np.select([rising, falling], [np.inf, -np.inf], 0.0)
    # Only states that can still earn something need solving for.
    transient = np.flatnonzero(
        _reaches(chain, chain.rewards != 0) & ~(closed[labels] | rising | falling)
    )
    if len(transient):
        equations = _transient_equations(chain.moves[transient][:, transient])
        v[transient] = equations.solve(chain.rewards[transient])
    return v


def long_run(chain: SparseModel, *, with_values: bool = True) -> tuple[Floats, Floats]:
    """Return each state's reward per step, and its total of rewards in excess of that rate."""
    labels, closed = _closed_classes(chain)
    rates, v = np.zeros(len(labels)), np.zeros(len(labels))
    if len(inside := np.flatnonzero(closed[labels])):
        cycles = _RenewalCycles(chain, inside, labels)
        rates[inside] = cycles.mean(chain.rewards[inside])
        if with_values:
            excess = cycles.equations.solve((chain.rewards - rates)[inside])
            v[inside] = excess - cycles.mean(excess)
    if len(transient := np.flatnonzero(~closed[labels])):
        moves = chain.moves[transient]
        # With one rate for all, it does not matter how long it takes to get there.
        if settled := not chain.ends.any() and np.ptp(rates[inside]) == 0:
            rates[transient] = rates[inside[0]]
        if with_values or not settled:
            equations = _transient_equations(moves[:, transient])
            rates[transient] = rates[transient] if settled else equations.solve(moves @ rates)
            v[transient] = equations.solve((chain.rewards - rates)[transient] + moves @ v)
    return rates, v


def from_start(start: Floats, v: Floats) -> float:
    """Return the mean of `v` over the start distribution."""
    start, v = start[start > 0], v[start > 0]
    if v.max() == np.inf and v.min() == -np.inf:
        raise ValueError(f"one start is worth +inf and another -inf; {REMEDY}")
    return float(start @ v)


def endless(chain: SparseModel) -> Bools:
    """Return the states from which an episode may never end."""
    labels, closed = _closed_classes(chain)
    return _reaches(chain, closed[labels])


def _transient_equations(moves: sparse.sparray) -> Equations:
    equations = Equations(moves)
    steps = equations.solve(np.ones(moves.shape[0]))
    if not 0.5 < steps.min() <= steps.max() < _LONGEST_EPISODE:
        raise ValueError(TOO_LONG)
    return equations


def _reaches(chain: SparseModel, states: Bools) -> Bools:
    return np.isfinite(chain.distances_to(states, chain.legal)) if states.any() else states


def _closed_classes(chain: SparseModel) -> tuple[Ints, Bools]:
    """Label the communicating classes, and flag those that can be neither left nor ended in."""
    moves = chain.moves.copy()
    moves.sum_duplicates()
    count, labels = csgraph.connected_components(moves, connection="strong")
    edges = moves.tocoo()
    closed = np.ones(count, bool)
    closed[labels[edges.row[labels[edges.row] != labels[edges.col]]]] = False
    closed[labels[chain.ends]] = False
    return labels, closed


def _drift_signs(chain: SparseModel, labels: Ints, closed: Bools) -> Floats:
    """Return the sign of each closed class's mean reward per step, and 0 for other classes."""
    pays, costs = (
        closed & (np.bincount(labels, side) > 0) for side in (chain.rewards > 0, chain.rewards < 0)
    )
    signs: Floats = pays.astype(float) - costs
    if (mixed := np.flatnonzero((pays & costs)[labels])).size:
        cycles = _RenewalCycles(chain, mixed, labels)
        net, gross = (cycles.mean(r[mixed]) for r in (chain.rewards, abs(chain.rewards)))
        if (level := ~(abs(net) > 1e-9 * gross)).any():
            raise ValueError(
                f"the rewards of an endless loop through state {mixed[level.argmax()]} "
                f"cancel out, so their total never settles; {REMEDY}"
            )
        signs[labels[mixed]] = np.sign(net)
    return signs


class _RenewalCycles:
    """Long-run means in closed classes, from one cycle out of a reference state and back."""

    def __init__(self, chain: SparseModel, states: Ints, labels: Ints) -> None:
        moves, ones = chain.moves[states][:, states], np.ones(len(states))
        # That is the most visited state. A cycle through a rare one is too long for a float.
        by_visits = np.argsort(-Equations((1 - 1e-7) * moves.T).solve(ones))
        _, firsts, classes = np.unique(labels[states][by_visits], True, True)
        self._references = by_visits[firsts][classes][np.argsort(by_visits)]
        away = self._references != np.arange(len(states))
        self.equations = Equations(moves @ sparse.diags_array(away.astype(float)))
        self._lengths = self.equations.solve(ones)[self._references]

    def mean(self, values: Floats) -> Floats:
        """Return, for each state, the long-run mean of `values` in its class."""
        return self.equations.solve(values)[self._references] / self._lengths
