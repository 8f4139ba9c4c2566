"""Encoders turn what an env shows into a player's states. All action masks pass through here."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator
from itertools import chain, repeat
from operator import itemgetter
from typing import Protocol, TypeAlias

import numpy as np
from numpy import ndarray  # CPython cannot cache the look-up of `np.ndarray`.

from sarsa_gym.kernels.fields import Buffer
from sarsa_gym.kernels.protocols import LegalActions, State
from sarsa_gym.kernels.registry import StateRegistry
from sarsa_gym.learner.legal import ListedActions
from sarsa_gym.logs.names import LogNames
from sarsa_gym.spaces.masks import EndToEnd, PerAction, read_mask
from sarsa_gym.spaces.numbering import Actions, Numbering, Observations
from sarsa_gym.util.arrays import Ints
from sarsa_gym.util.interrupts import atomic
from sarsa_gym.util.wrappers import Member
from sarsa_gym.values.features.base import FeatureMap, state_dtype
from sarsa_gym.values.table import Table

NOT_GIVEN = object()  # As a mask: the user left it out, so a table keeps the state's last one.
_MOST_CACHED_MASKS = 4096
# Is shown each observation, its new state, and whether that is terminal.
Watcher: TypeAlias = Callable[[object, State, bool], None]


class Encoder(ABC):
    """One that is not `learning` leaves no trace in the agent."""

    observations: Observations
    known: dict[Hashable, int] | None = None  # A short cut, for observations with no mask.
    masked = False  # Whether every state must now be given its mask, or None for want of one.
    log_names: LogNames | None = None  # What users call things, if a log gave the spaces.

    def __init__(self, actions: Actions, *, use_masks: bool, learning: bool) -> None:
        self.actions, self.use_masks, self.learning = actions, use_masks, learning
        self.watchers: list[Watcher] = []

    @abstractmethod
    def state(self, observation: object, mask: object, may_be_empty: bool = False) -> State:
        """Return the state of an observation that is not terminal. A mask of None allows all.

        A mask that allows nothing is an error, unless it `may_be_empty`, as at a truncation.
        """

    @abstractmethod
    def final_state(self, observation: object) -> State:
        """Return the state of a terminal observation."""

    def played_state(self, observation: object, action: int) -> State:
        """Return the state of an observation whose mask is unknown, but for the action played."""
        return self.state(observation, NOT_GIVEN)

    def action(self, column: int) -> Member:
        """Return the action that a user knows a column by."""
        action = self.actions[column]
        return self.log_names.actions.name(action) if self.log_names else action

    def _shown(self, observation: object, state: State, *, final: bool = False) -> State:
        for watcher in self.watchers:
            watcher(observation, state, final)
        return state

    def _flags(self, mask: object, may_be_empty: bool) -> list[bool] | None:
        flags: list[bool] = read_mask(self.actions.codec, mask).tolist()
        if True in flags:
            return flags
        if may_be_empty:
            return None
        raise ValueError(
            "the action mask is all zero in a live state; allow an action, or terminate"
        )


class SeesMasks(Protocol):
    """A player on a table."""

    legal: LegalActions

    def see_mask(self, state: int, flags: Buffer) -> None:
        """Take in a state's mask."""


class RowEncoder(Encoder):
    """For a table. A state is a row number, and the player remembers each row's last mask."""

    observations: Numbering

    def __init__(
        self,
        numbering: Numbering,
        actions: Actions,
        player: SeesMasks,
        table: Table,
        registry: StateRegistry,
        *,
        use_masks: bool,
        learning: bool,
    ) -> None:
        super().__init__(actions, use_masks=use_masks, learning=learning)
        self.observations, self.player = numbering, player
        self.known = numbering.known if numbering.codec.hashable else None
        self._table, self._registry = table, registry
        self._row = numbering.admit if learning else numbering.find
        self._last_masks: dict[int, bytes] = {}  # To skip one that is unchanged.

    def state(self, observation: object, mask: object, may_be_empty: bool = False) -> int:
        try:
            row = self._row(observation) if self.known is None else self.known[observation]
        except (KeyError, TypeError):
            row = self._row(observation)
        if type(mask) is not ndarray or self._last_masks.get(row) != mask.tobytes():
            if mask is NOT_GIVEN and self.masked and not self.player.legal.counts[row]:  # type: ignore[attr-defined]
                mask = None  # It has no last mask, so all is allowed.
            if self.use_masks and mask is not NOT_GIVEN and (self.masked or mask is not None):
                self.note_mask(row, mask, may_be_empty)
        if self.watchers:
            self._shown(observation, row)
        return row

    def final_state(self, observation: object) -> State:
        return self._shown(observation, self._row(observation), final=True)

    @atomic
    def note_mask(self, row: int, mask: object, may_be_empty: bool = False) -> None:
        """Check a row's mask, and show it to the player."""
        if (data := _as_bytes(mask)) is not None and self._last_masks.get(row) == data:
            return
        if flags := self._flags(mask, may_be_empty):
            if not self.masked:
                self.expect_masks()
            self._last_masks.pop(row, None)
            self.player.see_mask(row, flags)
            if data is not None:
                self._last_masks[row] = data

    @atomic
    def forget_masks(self, rows: Ints) -> None:
        """Leave some rows' values as they are, until their next mask comes."""
        if isinstance(legal := self.player.legal, ListedActions):
            self._last_masks.clear()
            np.asarray(legal.counts)[rows] = 0

    @atomic
    def expect_masks(self) -> None:
        """Have the player list each state's legal actions, which another may now set."""
        self._last_masks.clear()
        if not self.masked:
            listed = ListedActions(np.arange(self.actions.size, dtype=np.uint32).data)
            self._registry.swap("legal", self.player.legal, listed)
            self.masked, self._table.masked = True, self.learning


class FeatureEncoder(Encoder):
    """For a linear function. A state is a new record, which holds its own legal actions."""

    def __init__(
        self,
        observations: Observations,
        actions: Actions,
        features: FeatureMap,
        *,
        use_masks: bool,
        learning: bool,
    ) -> None:
        super().__init__(actions, use_masks=use_masks, learning=learning)
        self.observations, self._read = observations, features.reader.read
        self._blank, self._every = _blanks(state_dtype(features, actions.size)), range(actions.size)
        self.per_action, self._flattens = bool(features.per_action), features.reader.n_numbers > 0
        self._legal_of: dict[bytes, tuple[Buffer, Ints]] = {}

    def state(self, observation: object, mask: object, may_be_empty: bool = False) -> State:
        state, legal = next(self._blank), self._every
        if mask is not None and mask is not NOT_GIVEN and self.use_masks:
            legal, padded = self._legal(mask, may_be_empty)
            state.base["legal"], state.base["n_legal"] = padded, len(legal)
        if not self.learning:
            state["frozen"] = True
        self._read(observation, legal, state)
        return self._shown(observation, state) if self.watchers else state

    def final_state(self, observation: object) -> State:
        state = next(self._blank)
        if self._flattens:  # That is the quicker check.
            self._read(observation, self._every, state)
        else:
            self.observations.checked(observation)
        state["encoded"] = True  # With no features.
        return self._shown(observation, state, final=True)

    def played_state(self, observation: object, action: int) -> State:
        played = PerAction(np.arange(self.actions.size) == action)
        return self.state(observation, played if self.per_action else None)

    def _legal(self, mask: object, may_be_empty: bool) -> tuple[Buffer, Ints]:
        """Return the legal actions, and the same padded to fill a state's field."""
        if (data := _as_bytes(mask)) and (found := self._legal_of.get(data)):
            return found
        flags = self._flags(mask, may_be_empty)
        legal = np.flatnonzero(flags) if flags else self._every
        (padded := np.zeros(self.actions.size, np.uint32))[: len(legal)] = legal
        if data and flags and len(self._legal_of) * max(len(flags) // 64, 1) < _MOST_CACHED_MASKS:
            self._legal_of[data] = legal, padded
        return legal, padded


def _blanks(dtype: np.dtype[np.void]) -> Iterator[State]:
    """Yield zeroed records, each in an array of its own. Making them in batches is far quicker."""
    batches = map(np.zeros, repeat((1 + 2**15 // dtype.itemsize, 1)), repeat(dtype))
    return map(itemgetter(0), chain.from_iterable(batches))


def _as_bytes(mask: object) -> bytes | None:
    """Return what tells a mask from others, where that is quick."""
    mask = mask.mask if type(mask) is EndToEnd else mask
    if type(mask) is list and mask and type(mask[0]) in (bool, int):
        mask = np.array(mask)
    return mask.tobytes() if type(mask) is ndarray else b"" if mask is None else None
