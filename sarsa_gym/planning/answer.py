"""From counts to a model, and from the model to the best action values. No optimism is in them."""

from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np

from sarsa_gym.mdp import solver
from sarsa_gym.mdp.mdp import TabularMDP, check_size
from sarsa_gym.planning.changing_masks import ChangingMasks
from sarsa_gym.planning.counts import Counts
from sarsa_gym.util.arrays import Bools, Floats, Ints

_PESSIMISM = 0.5  # Standard errors.
_FEW_TRIES = 3  # With this many, the prior on a pair's variance is one squared error.
_NEARLY_ONE = 1 - 1e-7


class Outcomes(NamedTuple):
    """The arrays of `Counts` that an answer needs. A log can give them too."""

    states: Ints
    actions: Ints
    next_states: Ints
    ends: Bools
    times: Floats
    paid: Floats
    paid_squares: Floats
    starts: Floats
    n_actions: int

    @classmethod
    def of(cls, counts: Counts) -> Self:
        # All comes from `times`, so a step that Ctrl-C left half counted does no harm.
        seen = np.flatnonzero(np.asarray(counts.times)[: counts.entries()])
        arrays: list[Any] = [np.asarray(getattr(counts, name))[seen] for name in cls._fields[:7]]
        return cls._make([*arrays, np.asarray(counts.starts), counts.tries.array.shape[1]])


class EmpiricalModel:
    """The counts so far: over all `rows` and actions of the table, or else only those in use.

    In `model`, an action that was never tried is masked. A state never acted in has one action,
    which stays there and pays a step's mean cost, if any: the unknown must not look like an exit.
    """

    def __init__(
        self, counts: Outcomes, rows: Ints | None = None, masks: ChangingMasks | None = None
    ) -> None:
        states, actions, after, ends, times, paid, squares = counts[:7]
        whole = rows is not None
        self.rows = rows = np.union1d(states, after) if rows is None else rows
        states, width = np.searchsorted(rows, states), counts.n_actions
        if not whole:  # To solve it, each state needs only the columns that it has tried.
            pairs, which = np.unique(states * width + actions, return_inverse=True)
            places = np.arange(len(pairs)) - np.searchsorted(pairs, pairs // width * width)
            self.actions = np.zeros((len(rows), places.max() + 1), int)  # What each stands for.
            self.actions[pairs // width, places] = pairs % width
            actions, width = places[which], self.actions.shape[1]
        check_size(len(rows), width)
        tries = np.zeros((len(rows), width))
        np.add.at(tries, (states, actions), times)
        self.tried = tries > 0
        untried = np.flatnonzero(~self.tried)
        pairs = np.concatenate([states * width + actions, untried])
        after = np.concatenate([np.searchsorted(rows, after), untried // width])
        # One order whatever the order of the steps, so that sums round alike.
        order = np.lexsort((np.where(np.pad(ends, (0, len(untried))), -1, after), pairs))

        live = np.asarray(self.tried.any(axis=1))
        live[after[: len(ends)][~ends]] = True
        idle = ~live[untried // width]  # No episode goes on there, so they end at once.

        def padded(values: Any, fill: Any) -> Any:
            return np.concatenate([values, np.broadcast_to(fill, len(untried))])[order]

        self._pairs, self._times, self._tries = pairs[order], padded(times, 1), tries.ravel()
        spread = squares - paid * paid / times
        self._spread = padded(np.where(spread > 1e-9 * squares, spread, 0), 0)
        on = padded(~ends, False)
        cost = min(padded(paid, 0)[on].sum() / max(self._times[on].sum(), 1), 0.0)
        starts = counts.starts[rows]
        self.model = TabularMDP(
            n_actions=width,
            offsets=np.searchsorted(self._pairs, np.arange(tries.size + 1)),
            probabilities=self._times / np.maximum(self._tries, 1)[self._pairs],
            next_states=after[order],
            rewards=padded(paid / times, np.where(idle, 0, cost)),
            terminated=padded(ends, idle),
            start=starts / starts.sum(),
            masks=self.tried | (~self.tried.any(axis=1, keepdims=True) & (np.arange(width) == 0)),
        )
        self._masks = masks and masks.renumbered(rows, self.actions).within(self.model)

    def write(self, q: Floats, gamma: float, *, pessimistic: bool) -> None:
        """Fill a table's rows that were acted in. An action that was never tried gets -inf."""
        best = self.best_values(gamma, pessimistic=pessimistic)
        states, places = np.nonzero(self.tried)
        q[self.rows[np.unique(states)]] = -np.inf
        q[self.rows[states], self.actions[states, places]] = best[states, places]

    def best_values(self, gamma: float, *, pessimistic: bool) -> Floats:
        """Return Q for `rows`, such that each row's first best action is the one to take."""
        best, gamma = _solve(self.model, gamma, self._masks)
        q, policy = best.q, best.policy
        if pessimistic and (errors := self._standard_errors(best.v, gamma)).any():
            # Nobody can retry a log's lucky action, so it is chosen only if it wins clearly.
            penalised = replace(
                self.model, rewards=self.model.rewards - _PESSIMISM * errors[self._pairs]
            )
            safer, gamma = _solve(penalised, gamma, self._masks)
            played = self._masks.chances(safer.q) if self._masks else safer.policy
            policy, v = safer.policy, solver.policy_value(self.model, played, gamma=gamma).v
            q = np.where(self.model.legal, self._means(self._returns(v, gamma)), -np.inf)
        # No action reads above the chosen one. Among equals, the solver's is the one that arrives.
        top = q[np.arange(len(q)), policy, None]
        earlier = np.arange(q.shape[1]) < policy[:, None]
        return np.asarray(np.minimum(q, np.where(earlier, np.nextafter(top, -np.inf), top)))

    def _returns(self, v: Floats, gamma: float) -> Floats:
        model = self.model
        return np.asarray(
            model.rewards + gamma * np.where(model.terminated, 0, v[model.next_states])
        )

    def _means(self, values: Floats) -> Floats:
        sums = np.bincount(self._pairs, self.model.probabilities * values)
        return np.asarray(sums, float).reshape(self.tried.shape)

    def _standard_errors(self, v: Floats, gamma: float) -> Floats:
        returns = self._returns(v, gamma)
        gaps = returns - self._means(returns).ravel()[self._pairs]
        scatter = np.bincount(self._pairs, self._times * gaps * gaps + self._spread)
        # A few tries may agree by luck, so the variance has a prior from the pairs around: those
        # of their state, and of the states that it leads to. Each further try halves its weight.
        model, tries, states = self.model, self._tries, len(self.tried)
        onward = model.probabilities * (~model.terminated & (tries[self._pairs] > 0))

        def around(per_pair: Any) -> Floats:
            own = per_pair.reshape(states, -1).sum(axis=1)
            ahead = np.bincount(self._pairs // model.n_actions, onward * own[model.next_states])
            return np.repeat(own + ahead, model.n_actions)

        usual = around(scatter / np.maximum(tries - 1, 1)) / around(1.0 * (tries > 1)).clip(1e-9)
        prior = usual * 0.5 ** (tries - _FEW_TRIES) * (tries > 0)
        return np.asarray(np.sqrt(scatter + prior) / np.maximum(tries, 1))


def _solve(
    model: TabularMDP, gamma: float, masks: ChangingMasks | None
) -> tuple[solver.Solution, float]:
    """A model that is still partial may loop for ever, which only a discount can put a value on."""
    if masks:
        return masks.solve(model, gamma := min(gamma, _NEARLY_ONE)), gamma
    try:
        if np.isfinite((best := solver.solve(model, gamma=gamma)).v).all():
            return best, gamma
    except ValueError:
        if gamma <= _NEARLY_ONE:
            raise
    return solver.solve(model, gamma=_NEARLY_ONE), _NEARLY_ONE
