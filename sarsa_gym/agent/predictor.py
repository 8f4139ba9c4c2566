"""Reading values and actions off an agent, for one observation or a batch. Nothing here learns."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from sarsa_gym.agent.assembly import greedy_runner
from sarsa_gym.kernels.protocols import State
from sarsa_gym.kernels.stream import Stream
from sarsa_gym.learner.learner import Learner
from sarsa_gym.learner.legal import ListedActions
from sarsa_gym.runner.runner import Runner
from sarsa_gym.spaces.masks import PerAction, best_legal, mask_in, read_masks
from sarsa_gym.spaces.numbering import Numbering
from sarsa_gym.util.arrays import Bools, Floats, Ints
from sarsa_gym.values.table import Table


class Predictor:
    """Any thread may use it while another learns. It draws from random numbers of its own."""

    def __init__(self, learner: Learner, runner: Runner, rng: Stream) -> None:
        self.rng, self._learner, self.values = rng, learner, learner.rule.values
        self.encoder, self._registry = runner.encoder, runner.registry

    def greedy_runner(self) -> Runner:
        """Return a runner for the greedy policy. Hold the registry's `resizing` while it runs."""
        encoder = self.encoder
        return greedy_runner(
            self.values, encoder.observations, encoder.actions, use_masks=encoder.use_masks
        )

    def q_values(self, given: object) -> Floats:
        """Return a row of values, or one for each of a batch. A table's own row is not copied."""
        if names := self.encoder.log_names:
            given = names.states.numbers(given)
        with self._registry.resizing:
            self._registry.recall()
            if not isinstance(numbering := self.encoder.observations, Numbering):
                members, batched = numbering.split(given)
                legal = self._legal(given, None, len(members), batched=True)
                q = self._linear_values(members, legal)[0]
                q = q if legal is None else np.where(legal, q, -np.inf)
                return q if batched else q[0]
            (rows, batched), q = numbering.find_all(given), self._table.q.array
            if batched:
                return np.asarray(q[rows])
            return np.array(q[rows[0]], copy=None if rows[0] < len(numbering) else True)

    def predict(self, given: object, masks: object, *, deterministic: bool) -> object:
        """Return an action, or a batch of them."""
        if names := self.encoder.log_names:
            given = names.states.numbers(given)
        columns, batched = self.columns(given, masks, deterministic=deterministic)
        if not batched:
            return self.encoder.action(int(columns[0]))
        actions = self.encoder.actions.codec.members_at(columns)
        return names.actions.name(actions) if names else actions

    def columns(self, given: object, masks: object, *, deterministic: bool) -> tuple[Ints, bool]:
        """Return the columns chosen for members of the space, and whether they came as a batch."""
        with self._registry.resizing:
            self._registry.recall()
            if isinstance(numbering := self.encoder.observations, Numbering):
                rows, batched = numbering.find_all(given)
                legal = self._legal(given, masks, len(rows), batched=batched)
                columns = self._from_table(rows, legal, deterministic=deterministic)
            else:
                members, batched = numbering.split(given)
                legal = self._legal(given, masks, len(members), batched=batched)
                q, states = self._linear_values(members, legal, keep_states=not deterministic)
                if deterministic:
                    return best_legal(q, legal), batched
                columns = self._sample(q, legal, np.arange(0), states)
        return columns, batched

    @property
    def _table(self) -> Table:
        assert isinstance(self.values, Table)
        return self.values

    @cached_property
    def _reader(self) -> Runner:
        return self.greedy_runner()

    def _legal(self, given: object, masks: object, count: int, *, batched: bool) -> Bools | None:
        found = mask_in(given) if masks is None else masks
        if found is None or not self.encoder.use_masks:
            return None
        # `action_masks` is sb3-contrib's argument, so it takes that library's form.
        legal = read_masks(self.encoder.actions.codec, found, count, end_to_end=masks is not None)
        if not (empty := ~legal.any(axis=1, keepdims=True)).any():
            return legal
        if not batched:
            raise ValueError("the action mask is all zero; allow an action")
        return legal | empty  # A vector env shows a terminal state, and ignores its action.

    def _from_table(self, rows: Ints, legal: Bools | None, *, deterministic: bool) -> Ints:
        q, listed = self._table.q.array, self._learner.legal
        if legal is None and deterministic and len(rows) > len(q):  # Decide each state only once.
            return self._from_table(np.arange(len(q)), None, deterministic=True)[rows]
        if legal is None and isinstance(listed, ListedActions):
            legal = listed.flags(rows)
        q = q.take(rows, axis=0)
        if deterministic:
            return best_legal(q, legal)
        q = np.where(q == -np.inf, self._table.initial.take(rows, axis=0, mode="clip"), q)
        return self._sample(q, legal, rows, range(len(rows)))

    def _linear_values(
        self, members: list[object], legal: Bools | None, *, keep_states: bool = False
    ) -> tuple[Floats, list[State]]:
        reader, actions, states = self._reader, self.encoder.actions, []
        q, player = np.zeros((len(members), actions.size)), reader.fastest(len(members), 0)
        try:
            for n, observation in enumerate(members):
                state = reader.encoder.state(
                    observation, None if legal is None else PerAction(legal[n])
                )
                player.choose(state)  # That leaves the values in the state.
                q[n] = state["q"]
                states += [state] * keep_states
        finally:
            reader.registry.recall()
        return q, states

    def _sample(self, q: Floats, legal: Bools | None, rows: Ints, states: Sequence[State]) -> Ints:
        explorer = self._registry.excerpt(self._learner.explorer, rows)
        explorer.rng, columns = self.rng, []
        for n, state in enumerate(states):
            allowed = range(q.shape[1]) if legal is None else np.flatnonzero(legal[n]).tolist()
            columns.append(explorer.choose(q[n].data, allowed, state))
        return np.array(columns, np.int64)
