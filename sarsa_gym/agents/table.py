"""The Q-table with what belongs to its rows: which observation, which mask, what counts."""

import copy
import reprlib
from array import array
from typing import Any, Literal, Self

import numpy as np

from sarsa_gym.agents import spaces
from sarsa_gym.agents.codecs import NOT_A_MEMBER, Array, Integer, Product
from sarsa_gym.core.protocol import Bools, Buffer, Floats

MAX_CELLS = 100_000_000
MAX_ACTIONS = 100_000
DENSE_CELLS = 1_000_000  # Past this, spaces other than Discrete get their rows on demand.
UNSEEN = -1
_REMEMBERED_MASKS = 100_000


class Table:
    """Has a row for every observation if the space is small, and else for each one seen."""

    def __init__(
        self,
        observations: spaces.Description,
        actions: spaces.Description,
        initial_q: float | Floats,
    ) -> None:
        self.spaces = observations, actions
        self.observations, self.actions = map(spaces.make_codec, self.spaces)
        self.n_actions = self.actions.size
        if self.n_actions > MAX_ACTIONS:
            raise ValueError(
                f"the action space {spaces.show(actions)} has more than the limit of "
                f"{MAX_ACTIONS:,} actions; use a smaller or coarser one"
            )
        most = MAX_CELLS if isinstance(self.observations, Integer) else DENSE_CELLS
        self.dense = self.observations.size * self.n_actions <= most
        self.initial_q = initial_q
        self.values = self._initial_values()
        self.masks: Bools | None = None  # Made when the first mask arrives.
        self.counters: dict[str, array[int]] = {}  # Flat, named "pair_..." or "state_...".
        # CPython reads rows through these. Each state's entry is filled in when it is first seen.
        self.known: dict[Any, int] = {}
        self.rows: list[Buffer] = []
        self.legal: list[Buffer] = []
        self.every_action = tuple(range(self.n_actions))
        self._legal_for: dict[bytes, tuple[int, ...]] = {}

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
                self.legal[:] = self.rows[:] = [None] * self.n_states
        else:
            state = self.n_states
            if state == len(self.values):
                self._grow()
            # Slices, so that a row left half made by Ctrl-C is written over.
            self.rows[state:] = self.legal[state:] = [None]
        self.rows[state] = self.values[state].data
        self.legal[state] = (
            self.every_action if self.masks is None else self._listed(self.masks[state])
        )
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
            f"{spaces.show(self.spaces[0])}; fix the observation or the env's observation_space"
        )

    def action_index(self, action: Any) -> int:
        """Return an action's column."""
        try:
            key = self.actions.key(action)
            self.actions.check(key)
        except NOT_A_MEMBER:
            raise ValueError(
                f"the action {action!r} is outside the action space, {spaces.show(self.spaces[1])}"
            ) from None
        return self.actions.index(key)

    def action(self, index: int) -> Any:
        """Return a column's action, as a new member of the action space."""
        return self.actions.member(self.actions.key_at(index))

    def read_masks(self, given: Any, count: int | None = None) -> Bools:
        """Check a mask, or a batch of `count` masks, and return it with one flag per column."""
        shape = (self.n_actions,) if count is None else (count, self.n_actions)
        try:
            masks = np.asarray(given)
        except ValueError:
            masks = np.empty(0)
        if masks.shape == (1, *shape) or (count is not None and masks.shape == shape[1:]):
            masks = np.broadcast_to(masks.reshape(-1), shape) if count else masks[0]
        if masks.shape != shape:
            joint = isinstance(self.actions, Array | Product)
            raise ValueError(
                f"the action mask {reprlib.repr(given)} has the wrong length; "
                "give one flag for each of "
                f"the {self.n_actions} {'joint ' * joint}actions (shape {shape}), "
                "or set use_action_mask=False"
            )
        if masks.dtype != bool and not ((masks == 0) | (masks == 1)).all():
            raise ValueError(f"the action mask {reprlib.repr(given)} must hold only 0 and 1")
        masks = masks.astype(bool, copy=False)
        if not masks.any(axis=-1).all():
            raise ValueError(
                "the action mask is all zero in a live state; allow an action, or terminate"
            )
        return masks

    def set_mask(self, state: int, mask: Any) -> None:
        """Remember an admitted state's mask. None allows every action."""
        if mask is None:
            legal = self.every_action
        else:
            try:
                legal = self._legal_for[
                    (mask if type(mask) is np.ndarray else np.array(mask)).tobytes()
                ]
            except (KeyError, ValueError):
                legal = self._listed(self.read_masks(mask))
                self._legal_for[np.asarray(mask).tobytes()] = legal
        if legal is not self.legal[state]:
            row = self._writable_masks()[state]
            row[:] = False
            row[list(legal)] = True
            self.legal[state] = legal

    def set_masks(self, where: Bools, masks: Bools) -> None:
        """Remember the masks of many states at once."""
        remembered = self._writable_masks()[: self.n_states]
        np.copyto(remembered, masks, where=where[:, None])
        for state in self.known.values():
            self.legal[state] = self._listed(remembered[state])

    def _writable_masks(self) -> Bools:
        """Return the masks, making them if there were none."""
        if self.masks is None:
            self.masks = np.ones(self.values.shape, bool)
        return self.masks

    def scratch_copy(self) -> Self:
        """Return a table with the same values, in which new states and masks leave no trace."""
        twin = copy.copy(self)
        twin.known, twin.rows, twin.legal = self.known.copy(), self.rows.copy(), self.legal.copy()
        twin.masks = None if self.masks is None else self.masks.copy()
        twin.counters = {}
        return twin

    def _check(self, key: Any, observation: Any) -> None:
        try:
            self.observations.check(key)
        except ValueError:
            raise self.outside(observation) from None

    def _listed(self, mask: Bools) -> tuple[int, ...]:
        if (legal := self._legal_for.get(flags := mask.tobytes())) is None:
            if len(self._legal_for) > _REMEMBERED_MASKS:
                self._legal_for.clear()
            legal = self.every_action if mask.all() else tuple(np.flatnonzero(mask).tolist())
            self._legal_for[flags] = legal
        return legal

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
        if self.masks is not None:
            self.masks = np.concatenate([self.masks[:old], np.ones((added, self.n_actions), bool)])
        for name, counter in self.counters.items():
            size = values.size if name.startswith("pair") else len(values)
            counter += array(counter.typecode, [0]) * (size - len(counter))
        self.values, self.rows[:] = values, rows
