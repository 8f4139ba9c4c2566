"""The Q-table with what belongs to its rows: which observation, which mask, what counts."""

import copy
import reprlib
from array import array
from typing import Any, Literal, Self

import numpy as np

from sarsa_gym.agents.masks import Masks
from sarsa_gym.core.protocol import Buffer, Floats
from sarsa_gym.spaces import descriptions
from sarsa_gym.spaces.codecs import NOT_A_MEMBER, Integer

MAX_CELLS = 100_000_000
MAX_ACTIONS = 100_000
DENSE_CELLS = 1_000_000  # Past this, spaces other than Discrete get their rows on demand.
UNSEEN = -1


class Table:
    """Has a row for every observation if the space is small, and else for each one seen."""

    def __init__(
        self,
        observations: descriptions.Description,
        actions: descriptions.Description,
        initial_q: float | Floats,
    ) -> None:
        self.spaces = observations, actions
        self.observations, self.actions = map(descriptions.make_codec, self.spaces)
        self.n_actions = self.actions.size
        if self.n_actions > MAX_ACTIONS:
            raise ValueError(
                f"the action space {descriptions.show(actions)} has more than the limit of "
                f"{MAX_ACTIONS:,} actions; use a smaller or coarser one"
            )
        most = MAX_CELLS if isinstance(self.observations, Integer) else DENSE_CELLS
        self.dense = self.observations.size * self.n_actions <= most
        self.initial_q = initial_q
        self.values = self._initial_values()
        self.masks = Masks(self.actions, len(self.values))
        self.counters: dict[str, array[int]] = {}  # Flat, named "pair_..." or "state_...".
        # CPython reads rows through these. Each state's entry is filled in when it is first seen.
        self.known: dict[Any, int] = {}
        self.rows: list[Buffer] = []

    @property
    def n_states(self) -> int:
        """The number of rows in use."""
        return self.observations.size if self.dense else len(self.known)

    @property
    def q(self) -> Floats:
        """The rows in use."""
        return self.values[: self.n_states]

    def add_counter(self, per: Literal["pair", "state"], name: str, type_code: str) -> Buffer:
        """Return new zeros, one for each pair or each state. They grow with the table."""
        size = self.values.size if per == "pair" else len(self.values)
        return self.counters.setdefault(f"{per}_{name}", array(type_code, [0]) * size)

    def find(self, observation: Any) -> int:
        """Return an observation's row, or UNSEEN. Changes nothing."""
        key = self.key(observation)
        if (state := self.known.get(key)) is not None:
            return state
        self._check(key, observation)
        return self.observations.index(key) if self.dense else UNSEEN

    def admit(self, observation: Any) -> int:
        """Return an observation's row, making it if it is new."""
        key = self.key(observation)
        if (state := self.known.get(key)) is not None:
            return state
        self._check(key, observation)
        if self.dense:
            state = self.observations.index(key)
            if not self.rows:
                self.masks.legal[:] = self.rows[:] = [None] * self.n_states
        else:
            state = self.n_states
            if state == len(self.values):
                self._grow()
            # Slices, so that a row left half made by Ctrl-C is written over.
            self.rows[state:] = self.masks.legal[state:] = [None]
        self.rows[state] = self.values[state].data
        self.masks.open(state)
        self.known[key] = state
        return state

    def key(self, observation: Any) -> Any:
        """Return an observation's hashable form."""
        try:
            return self.observations.key(observation)
        except NOT_A_MEMBER:
            raise self.outside(observation) from None

    def outside(self, observation: Any) -> ValueError:
        """Return the error for an observation that is not in the space."""
        return ValueError(
            f"the observation {reprlib.repr(observation)} is outside the observation space, "
            f"{descriptions.show(self.spaces[0])}; fix the observation or the env's observation_space"
        )

    def action_index(self, action: Any) -> int:
        """Return an action's column."""
        try:
            key = self.actions.key(action)
            self.actions.check(key)
        except NOT_A_MEMBER:
            raise ValueError(
                f"the action {action!r} is outside the action space, {descriptions.show(self.spaces[1])}"
            ) from None
        return self.actions.index(key)

    def action(self, index: int) -> Any:
        """Return a column's action, as a new member of the action space."""
        return self.actions.member(self.actions.key_at(index))

    def scratch_copy(self) -> Self:
        """Return a table with the same values, in which new states and masks leave no trace."""
        twin = copy.copy(self)
        twin.known, twin.rows, twin.masks = self.known.copy(), self.rows.copy(), self.masks.copy()
        twin.counters = {}
        return twin

    def _check(self, key: Any, observation: Any) -> None:
        try:
            self.observations.check(key)
        except ValueError:
            raise self.outside(observation) from None

    def _initial_values(self) -> Floats:
        shape = (self.n_states if self.dense else 16, self.n_actions)
        if isinstance(self.initial_q, np.ndarray) and (
            not self.dense or self.initial_q.shape != shape
        ):
            wanted = (
                f"have shape {shape}" if self.dense else "be a number, as rows are made on demand"
            )
            raise ValueError(
                f"initial_q must {wanted}; got a table of shape {self.initial_q.shape}"
            )
        values = np.zeros(shape)
        if np.any(self.initial_q):  # Zeros take no memory until they are written.
            values[:] = self.initial_q
        return values

    def _grow(self) -> None:
        old = len(self.values)
        added = min(old, MAX_CELLS // self.n_actions - old)
        if added <= 0:
            raise ValueError(
                f"{old:,} states with {self.n_actions:,} actions fill the table's limit of "
                f"{MAX_CELLS:,} values; give the agent coarser observations"
            )
        values = np.concatenate([self.values, np.full((added, self.n_actions), self.initial_q)])
        rows = [row.data for row in values[:old]]
        self.masks.grow(len(values))
        for name, counter in self.counters.items():
            size = values.size if name.startswith("pair") else len(values)
            counter += array(counter.typecode, [0]) * (size - len(counter))
        self.values, self.rows[:] = values, rows
