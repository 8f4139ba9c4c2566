"""The exact value of a policy's Markov chain."""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from sarsa_gym.core.protocol import Bools, Floats, Ints
from sarsa_gym.solver.equations import REMEDY, TOO_LONG, Equations
from sarsa_gym.solver.model import SparseModel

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
    passing = np.flatnonzero(
        _reaches(chain, chain.rewards != 0) & ~(closed[labels] | rising | falling)
    )
    if len(passing):
        equations = Equations(chain.moves[passing][:, passing])
        steps = equations.solve(np.ones(len(passing)))
        if not 0.5 < steps.min() <= steps.max() < _LONGEST_EPISODE:
            raise ValueError(TOO_LONG)
        v[passing] = equations.solve(chain.rewards[passing])
    return v


def endless(chain: SparseModel) -> Bools:
    """Return the states from which an episode may never end."""
    labels, closed = _closed_classes(chain)
    return _reaches(chain, closed[labels])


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
        # The sign is that of the reward on one round trip from a chosen state of the class.
        classes, homes = np.unique(labels[mixed], return_index=True)
        away = np.ones(len(mixed))
        away[homes] = 0.0
        trips = Equations(chain.moves[mixed][:, mixed] @ sparse.diags_array(away))
        net, gross = (trips.solve(r[mixed])[homes] for r in (chain.rewards, abs(chain.rewards)))
        if (level := ~(abs(net) > 1e-9 * gross)).any():
            raise ValueError(
                f"the rewards of an endless loop through state {mixed[homes[level.argmax()]]} "
                f"cancel out, so their total never settles; {REMEDY}"
            )
        signs[classes] = np.sign(net)
    return signs
