"""A model as sparse matrices, and questions about its graph."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from sarsa_gym.mdp.mdp import TabularMDP
from sarsa_gym.util.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class SparseModel:
    """Row `state * n_actions + action` of each part describes that pair.

    A policy's Markov chain is a SparseModel with one action.
    """

    moves: sparse.csr_array  # (pairs, states): the chance of going on there. No zero is stored.
    rewards: Floats  # Expected.
    ends: Bools  # Whether the pair can terminate.
    legal: Bools  # (states, actions)

    @classmethod
    def of(cls, mdp: TabularMDP) -> Self:
        """Return the sparse form of `mdp`."""
        offsets = mdp.offsets.astype(np.int32)
        firsts = offsets[:-1]
        totals = np.add.reduceat(mdp.probabilities, firsts)
        chances = mdp.probabilities / np.repeat(totals, np.diff(offsets))
        ends = np.logical_or.reduceat(mdp.terminated & (chances > 0), firsts)
        rewards = _expected(
            *(np.add.reduceat(chances * r, firsts) for r in (mdp.rewards, abs(mdp.rewards)))
        )
        chances[mdp.terminated] = 0.0
        moves = sparse.csr_array(
            (chances, mdp.next_states.astype(np.int32), offsets), shape=(len(firsts), mdp.n_states)
        )
        moves.eliminate_zeros()
        return cls(moves, rewards, ends, mdp.legal)

    def backup(self, v: Floats, gamma: float) -> Floats:
        """Return Q: each pair's reward, and then `v`."""
        q = self.moves @ (gamma * v)
        q += self._legal_rewards
        return np.asarray(q.reshape(self.legal.shape))

    def under(self, probabilities: Floats) -> Self:
        """Return the chain of a policy given as (states, actions) probabilities."""
        pairs = np.flatnonzero(probabilities)
        shape = len(self.legal), self.legal.size
        states = pairs // self.legal.shape[1]
        weights = sparse.csr_array((probabilities.ravel()[pairs], (states, pairs)), shape=shape)
        return self._mixed(weights, np.ones((len(self.legal), 1), bool))

    def following(self, policy: Ints) -> Self:
        """Return the chain of a policy given as one action per state."""
        pairs = np.arange(0, self.legal.size, self.legal.shape[1]) + policy
        return type(self)(
            self.moves[pairs], self.rewards[pairs], self.ends[pairs], np.ones((len(pairs), 1), bool)
        )

    def exploring(self, epsilon: float) -> Self:
        """Return the model in which any action gives way to a random one with chance `epsilon`."""
        if epsilon == 0:
            return self
        pairs, size = np.flatnonzero(self.legal), self.legal.size
        states = pairs // self.legal.shape[1]
        owner = sparse.csr_array(
            (np.ones(len(pairs)), (pairs, states)), shape=(size, len(self.legal))
        )
        at_random = sparse.diags_array(epsilon / self.legal.sum(axis=1)) @ owner.T
        weights = owner @ at_random + sparse.diags_array((1 - epsilon) * self.legal.ravel())
        return self._mixed(sparse.csr_array(weights), self.legal)

    def settled_at(self, states: Bools, legal: Bools) -> Self:
        """Return the model in which `states` end at once for nothing, and others use `legal`."""
        gone = np.repeat(states, legal.shape[1])
        moves = sparse.csr_array(sparse.diags_array(1.0 - gone) @ self.moves)
        moves.eliminate_zeros()
        return type(self)(moves, self.rewards * ~gone, self.ends | gone, legal | states[:, None])

    def keep_inside(self, allowed: Bools) -> Bools:
        """Return the most of `allowed` (states, actions) that never leads to a state with none."""
        allowed = allowed.copy()
        lost = np.flatnonzero(~allowed.any(axis=1))
        while len(lost):
            pairs = self._entering[lost].indices
            pairs = pairs[allowed.flat[pairs]]
            allowed.flat[pairs] = False
            states = np.unique(pairs // allowed.shape[1])
            lost = states[~allowed[states].any(axis=1)]
        return allowed

    def loops(self, allowed: Bools) -> Bools:
        """Return the most of `allowed` that some policy can take again and again for ever."""
        edges = self.moves.tocoo()
        sources = edges.row // allowed.shape[1]
        while True:
            allowed = self.keep_inside(allowed)
            used = allowed.ravel()[edges.row]
            graph = sparse.csr_array(
                (edges.data[used], (sources[used], edges.col[used])), shape=(len(allowed),) * 2
            )
            _, labels = csgraph.connected_components(graph, connection="strong")
            leaving = edges.row[used & (labels[sources] != labels[edges.col])]
            if not len(leaving):
                return allowed
            allowed.flat[leaving] = False

    def distances_to(self, goals: Bools, allowed: Bools) -> Floats:
        """Return the fewest allowed steps from each state to one with an allowed goal pair."""
        pairs = np.flatnonzero(allowed).astype(np.int32)
        into = self.moves[pairs].tocoo()
        edges = into.col.astype(np.int32), pairs[into.row] // allowed.shape[1]
        backwards = sparse.csr_array((into.data, edges), shape=(len(allowed),) * 2)
        sources = np.flatnonzero((goals.reshape(allowed.shape) & allowed).any(axis=1))
        if not len(sources):
            return np.full(len(allowed), np.inf)
        return np.asarray(
            csgraph.dijkstra(backwards, indices=sources, unweighted=True, min_only=True)
        )

    def paths_to(self, goals: Bools, allowed: Bools) -> Ints:
        """Return for each state an allowed action that may bring a goal pair nearer, or -1."""
        far = float(len(allowed))
        distance = np.minimum(self.distances_to(goals, allowed), far)
        pair = np.repeat(np.arange(allowed.size, dtype=np.int32), np.diff(self.moves.indptr))
        nearer = goals.copy()
        nearer[pair[distance[self.moves.indices] < distance[pair // allowed.shape[1]]]] = True
        nearer = nearer.reshape(allowed.shape) & allowed
        # The one that gains most on average: getting there by slipping alone can take for ever.
        ahead = np.where(nearer, (self.moves @ (distance + 1)).reshape(allowed.shape), np.inf)
        return np.where(nearer.any(axis=1), ahead.argmin(axis=1), -1)

    def sure_paths_to(self, goals: Bools, allowed: Bools) -> tuple[Ints, Bools]:
        """Return a policy that reaches a goal for sure (or -1), and the pairs that keep it so."""
        while True:
            policy = self.paths_to(goals, allowed)
            safe = self.keep_inside(allowed & (policy >= 0)[:, None])
            if (safe == allowed).all():
                return policy, safe
            allowed = safe

    @cached_property
    def _legal_rewards(self) -> Floats:
        return np.where(self.legal.ravel(), self.rewards, -np.inf)

    @cached_property
    def _entering(self) -> sparse.csr_array:
        return self.moves.T.tocsr()

    def _mixed(self, weights: sparse.csr_array, legal: Bools) -> Self:
        moves = weights @ self.moves
        moves.eliminate_zeros()
        rewards = _expected(weights @ self.rewards, weights @ abs(self.rewards))
        return type(self)(moves, rewards, weights @ self.ends > 0, legal)


def _expected(total: Floats, magnitude: Floats) -> Floats:
    # A fair gamble must come out as exactly 0, or looping on it would look unbounded.
    return np.where(abs(total) <= 1e-14 * magnitude, 0.0, total)
