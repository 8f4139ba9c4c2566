"""The undiscounted worth of one policy after another, from the start of one model."""

import numpy as np
from scipy import sparse

from sarsa_gym.mdp.mdp import TabularMDP
from sarsa_gym.mdp.solver import chains, horizons
from sarsa_gym.mdp.solver.model import SparseModel
from sarsa_gym.util.arrays import Bools, Floats, Ints

_MOST_DENSE = 100  # States. Up to here, scipy's overhead costs more than dense algebra does.


class PolicyChain:
    """The states that a policy reaches, starts first. A masked action is played as the env does."""

    def __init__(self, mdp: TabularMDP, model: SparseModel, policy: Ints) -> None:
        states = np.flatnonzero(mdp.start).tolist()
        self._start = mdp.start[states]
        pairs = np.arange(0, model.legal.size, mdp.n_actions) + policy
        moves = model.moves
        firsts, stops = moves.indptr[pairs].data, moves.indptr[pairs + 1].data
        places, targets = dict(zip(states, range(len(states)), strict=True)), moves.indices.data
        entries: list[int] = []
        for state in states:
            for entry in range(firsts[state], stops[state]):
                entries.append(entry)
                if targets[entry] not in places:
                    places[targets[entry]] = len(states)
                    states.append(targets[entry])
        pairs, place = pairs[states], np.empty(len(pairs), np.int32)
        place[states] = np.arange(len(states))
        self._counts = moves.indptr[pairs + 1] - moves.indptr[pairs]
        taken = np.array(entries, int)
        self._chances, self._targets = moves.data[taken], place[moves.indices[taken]]
        self._rewards, self._ends = model.rewards[pairs], model.ends[pairs]

    def total(self, horizon: int | None) -> float:
        """Return the expected return, or raise ValueError if there is none."""
        size, v = len(self._rewards), None
        if size <= _MOST_DENSE:
            cells = np.repeat(np.arange(0, size**2, size), self._counts) + self._targets
            moves = np.bincount(cells, self._chances, size**2).reshape(size, size).astype(float)
            if horizon:
                v = horizons.squared(moves, self._rewards, self._ends, 1.0, horizon)
            else:
                v = _dense_value(moves, self._rewards, self._ends)
        if v is None:
            chain = self._chain()
            v = horizons.chain_value(chain, 1.0, horizon) if horizon else chains.value(chain, 1.0)
        return chains.from_start(self._start, v[: len(self._start)])

    def rate(self) -> float:
        """Return the expected reward per step in the long run."""
        rates, _ = chains.long_run(self._chain(), with_values=False)
        return chains.from_start(self._start, rates[: len(self._start)])

    def loops(self) -> bool:
        """Say whether an episode can go on for ever."""
        return bool(chains.endless(self._chain()).any())

    def _chain(self) -> SparseModel:
        size, rows = len(self._rewards), np.append(0, self._counts).cumsum(dtype=np.int32)
        moves = sparse.csr_array((self._chances, self._targets, rows), (size, size))
        return SparseModel(moves, self._rewards, self._ends, np.ones((size, 1), bool))


def _dense_value(moves: Floats, rewards: Floats, ends: Bools) -> Floats | None:
    """Return values that are right on average over any starts, or None for a delicate case."""
    reach = np.sign(moves + np.eye(len(moves)))
    for _ in range(len(moves).bit_length()):
        reach = np.sign(reach @ reach)
    transient = (reach @ ends > 0) | (reach > reach.T).any(axis=1)
    if (looped := rewards[~transient]).any():
        if looped.min() < 0 < looped.max():
            return None
        return np.full(len(moves), np.inf * np.sign(looped.sum()))
    matrix = np.eye(len(moves)) - moves * transient[:, None]
    v, steps = np.linalg.solve(matrix, np.column_stack([rewards, np.ones(len(moves))])).T
    return v if 0.5 < steps.min() <= steps.max() < 1e9 else None
