"""A policy's value in the model that a log's counts make, and the variance of that value.

The variance is the delta method's, with a floor for what a few tries can miss. docs/logs.md has
the equations.
"""

from typing import NamedTuple

import numpy as np

from sarsa_gym.logs.cells import MISSING
from sarsa_gym.logs.log import Log
from sarsa_gym.util.arrays import Bools, Floats, Ints

_NEGLIGIBLE = 1e-7  # The discounted share of episodes that is too small to follow further.
_MISSED = 0.25  # Of one jump, of the size that the log shows, which each pair may have missed.
_MOST_STEPS, _MOST_CELLS = 50_000, 100_000_000  # Of the horizon, and of that times the states.


class Value(NamedTuple):
    """The expected discounted reward of each step, and the variance of their sum.

    `unseen` is the share of the policy's steps that the log does not show. `bias` is what the
    value would gain if the policy did as much better than the log there as it does elsewhere.
    """

    rewards: Floats
    variance: float
    unseen: float
    bias: float = 0.0

    @property
    def mean(self) -> float:
        return float(self.rewards.sum())


class CountedModel:
    """A log's steps as a model. One more state, `anywhere`, stands for those never acted in."""

    def __init__(self, log: Log, gamma: float) -> None:
        self.log, self.onward = log, gamma * ~log.terminated
        acted, self.state = np.unique(log.state, return_inverse=True)
        self.anywhere = len(acted)
        places = np.full(len(log.states) + 1, self.anywhere)
        places[acted] = np.arange(len(acted))
        self.after = places[np.where(log.terminated, MISSING, log.next_state)]
        self.visits, self.starts = self._by_state(np.ones(len(log))), self._by_state(log.first)
        _, self.pair = np.unique(self.state * len(log.actions) + log.action, return_inverse=True)
        self.times = np.bincount(self.pair)[self.pair]  # How often each step's pair comes.
        self.has_alternative: Bools = self.times < self.visits[self.state]
        order = np.argsort(self.pair, kind="stable")
        differs = np.diff(self.after[order])[np.diff(self.pair[order]) == 0] != 0
        self.randomness = differs.sum() / max(len(differs), 1)  # Of two tries of one pair.

    def own_chances(self) -> Floats:
        """Return the share of its state's visits that each step's action has."""
        return np.asarray(self.times / self.visits[self.state])

    def value(self, chances: Floats, usable: Bools, horizon: int) -> Value:
        """Follow a policy through the `usable` steps. It takes each one's action with `chances`."""
        from scipy.sparse import csr_array

        log, state, pair, size = self.log, self.state, self.pair, self.anywhere + 1
        tries = np.bincount(pair, usable)
        unseen = (1 - self._by_state(chances * usable / tries.clip(1)[pair])).round(12).clip(0)
        # One try that stayed put must not look like a trap, so each pair is smoothed towards
        # what the log does in its state. An unseen one has only that.
        weights = chances * usable / (tries.clip(1) + self.randomness)[pair]
        smoothing = (1 - self._by_state(weights)).round(12).clip(0)
        shares = weights + (smoothing / self.visits.clip(1))[state]
        shares = np.concatenate([shares, np.full(len(log), 1 / len(log))])
        rows = np.concatenate([state, np.full(len(log), self.anywhere)])
        paid = np.bincount(rows, shares * np.tile(log.reward, 2))
        onward = shares * np.tile(self.onward, 2), (rows, np.tile(self.after, 2))
        moves = csr_array(onward, shape=(size, size))
        moves.eliminate_zeros()

        flows, forward = [self.starts / self.starts.sum()], moves.T.tocsr()
        while len(flows) < horizon and flows[-1].sum() > _NEGLIGIBLE:
            if len(flows) > self.longest_horizon:
                raise ValueError(
                    f"the policy's episodes go on for over {self.longest_horizon:,} steps; "
                    "give max_episode_steps, or a lower gamma"
                )
            flows.append(forward @ flows[-1])

        # A step's effect is what it adds to the value: its target, summed over the times it comes.
        used = np.flatnonzero(weights)
        links, link = np.unique(state[used] * size + self.after[used], return_inverse=True)
        source, target = np.divmod(links, size)
        v, typical_v, occupancy = np.zeros((3, size))
        ahead = np.zeros(len(links))
        for flow in reversed(flows):
            ahead += flow[source] * v[target]
            typical_v += flow.sum() * v
            occupancy += flow
            v = paid + moves @ v
        effects = occupancy[state[used]] * log.reward[used] + self.onward[used] * ahead[link]
        targets = log.reward + self.onward * typical_v[self.after] / occupancy.sum()

        scatter = np.bincount(pair[used], _deviations(effects, pair[used]) ** 2, len(tries))
        scatter = scatter * np.bincount(pair, weights) ** 2 * tries / (tries - 1).clip(1)
        squares = _deviations(targets, pair) ** 2
        noise = squares.sum() / max(len(log) - len(tries), 1)
        jump = squares @ squares / squares.sum() if squares.any() else 0.0
        missed = np.bincount(pair, weights * occupancy[state]) ** 2 * np.minimum(
            tries * noise, jump
        )
        of_steps = ((scatter + _MISSED * missed) / tries.clip(1) ** 2).sum()
        smoothed = smoothing * occupancy
        of_smoothing = (smoothed**2).sum() * self._spread(targets)
        taken = weights * occupancy[state] * self.has_alternative
        advantage = taken @ _deviations(targets, state) / max(taken.sum(), 1e-300)
        episodes = self.starts.sum()
        of_starts = flows[0] @ (v - flows[0] @ v) ** 2 / max(episodes - 1, 1)
        return Value(
            np.array([flow @ paid for flow in flows]),
            float(of_steps + of_smoothing + of_starts),
            float(unseen @ occupancy / occupancy.sum()),
            float(advantage * smoothed[state] @ (self.has_alternative / self.visits[state])),
        )

    @property
    def longest_horizon(self) -> int:
        """How many steps `value` can follow."""
        return min(_MOST_STEPS, _MOST_CELLS // (self.anywhere + 1))

    def _spread(self, targets: Floats) -> float:
        """Return the variance of targets within a state that has several actions, each alike."""
        visits, weights = self.visits[self.state], self.has_alternative / self.times
        squares = _deviations(targets, self.state) ** 2 * visits / (visits - 1).clip(1)
        return float(weights @ squares / max(weights.sum(), 1))

    def _by_state(self, values: Floats | Bools) -> Floats:
        return np.asarray(np.bincount(self.state, values, self.anywhere + 1), float)


def _deviations(values: Floats, groups: Ints) -> Floats:
    """Return how far each value is from the mean of its group."""
    means = np.bincount(groups, values) / np.bincount(groups).clip(1)
    return np.asarray(values - means[groups])
