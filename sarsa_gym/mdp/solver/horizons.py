"""Values under a time limit, in a time that stops growing with the limit."""

import numpy as np

from sarsa_gym.mdp.solver.model import SparseModel
from sarsa_gym.mdp.solver.optimal import best_of, first_policy, switch
from sarsa_gym.util.arrays import Bools, Floats, Ints

_MOST_SQUARED = 2_500  # States. Their dense matrix takes 50 MB.
_FEWEST_SKIPPED = 256  # Periods.


def backward_induction(model: SparseModel, gamma: float, steps: int) -> tuple[Floats, Floats, Ints]:
    """Return the best values with `steps` left and with one fewer, and the best first actions."""
    v = later = anchor = gain = np.zeros(len(model.legal))
    choosing = model.legal.shape[1] > 1
    policy = first_policy(model) if choosing else np.zeros(len(v), int)
    age, window = 0, 16
    while steps:
        q, later = model.backup(v, gamma), v
        v, steps, age = best_of(q), steps - 1, age + 1
        if choosing:
            switch(policy, q, v, abs(v))
        if np.array_equal(v, later):
            break
        # Loops make the gains repeat. Brent's doubling window finds a multiple of their period.
        watching = window < 2 * age < 2 * steps / _FEWEST_SKIPPED
        repeats = watching and (abs(v - later - gain) <= 1e-14 * abs(v)).all()
        if repeats or age == window:
            gain, window = v - later, 2 * window
            most = (steps - 2) // age
            if repeats and (periods := _linear_periods(model, gamma, v, anchor, age, most)):
                v, steps, window = _extrapolated(v, anchor, periods), steps - periods * age, 16
            anchor, age = v, 0
    return v, later, policy


def chain_value(chain: SparseModel, gamma: float, steps: int) -> Floats:
    """Return each state's expected return in `steps` steps."""
    size = len(chain.rewards)
    if gamma == 1 and (chain.moves.data == 1).all() and np.diff(chain.moves.indptr).max() <= 1:
        return _doubled(chain, steps)
    # About the steps that cost as much as squaring does. Most chains settle long before.
    affordable = steps.bit_length() * size**3 // (50 * chain.moves.nnz + 500_000)
    if size > _MOST_SQUARED or steps <= affordable:
        return backward_induction(chain, gamma, steps)[0]
    if affordable > 100:
        v, later, _ = backward_induction(chain, gamma, affordable)
        if np.array_equal(v, later):
            return v
    return squared(chain.moves.toarray(), chain.rewards, chain.ends, gamma, steps)


def squared(moves: Floats, rewards: Floats, ends: Bools, gamma: float, steps: int) -> Floats:
    """Return a dense chain's values in `steps` steps, by doubling the length of a step."""
    v, lost = np.zeros(len(rewards)), 1 - gamma + gamma * ends * (1 - moves.sum(axis=1))
    moves = gamma * moves
    while True:
        steps, odd = divmod(steps, 2)
        if odd:
            v = rewards + moves @ v
        if not steps:
            return v
        rewards, lost, moves = rewards + moves @ rewards, lost + moves @ lost, moves @ moves
        # Squaring doubles the rounding in each row's total too, unless that is put right.
        moves[moves < 1e-150] = 0.0
        moves /= (moves.sum(axis=1) + lost)[:, None]


def _doubled(chain: SparseModel, steps: int) -> Floats:
    """Do as `squared` does, for moves that are sure. One more state takes in those that end."""
    rewards = np.append(chain.rewards, 0.0)
    v, targets = np.zeros(len(rewards)), np.full(len(rewards), -1)
    targets[:-1][np.diff(chain.moves.indptr) > 0] = chain.moves.indices
    while steps:
        steps, odd = divmod(steps, 2)
        if odd:
            v = rewards + v[targets]
        rewards, targets = rewards + rewards[targets], targets[targets]
    return v[:-1]


def _extrapolated(v: Floats, before: Floats, periods: int) -> Floats:
    gain: Floats = np.where(abs(v - before) <= 1e-14 * abs(v), 0.0, v - before)
    return v + periods * gain


def _linear_periods(
    model: SparseModel, gamma: float, v: Floats, before: Floats, period: int, most: int
) -> int:
    """Return for how many more periods the values go on changing as they did since `before`.

    A backup is convex, so values that keep to a line at its ends and middle keep to all of it.
    """

    def holds(periods: int) -> bool:
        reached = _extrapolated(v, before, periods - 1)
        for _ in range(period):
            reached = best_of(model.backup(reached, gamma))
        return np.allclose(reached, _extrapolated(v, before, periods), rtol=1e-13, atol=0)

    while most >= _FEWEST_SKIPPED / 2:
        if holds(most) and holds(most // 2):
            return most
        most //= 2
    return 0
