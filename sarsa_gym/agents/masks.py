"""Action masks: reading them, and remembering the last one seen in each state."""

import copy
import reprlib
from typing import Any, Self

import numpy as np
from numpy import ndarray  # CPython cannot cache the look-up of `np.ndarray`.

from sarsa_gym.core.protocol import Bools, Buffer, Step
from sarsa_gym.spaces.codecs import NOT_A_MEMBER, Codec

_MOST_LISTS = 100_000


class Masks:
    """One flag per state and action, and the same as a list of legal actions for CPython."""

    def __init__(self, actions: Codec, rows: int) -> None:
        self._actions, self._rows = actions, rows
        self.flags: Bools | None = None  # Made when the first mask arrives.
        self.legal: list[Buffer] = []  # Filled in for a state when it is first seen.
        self.every_action = tuple(range(actions.size))
        self.lists: dict[bytes, tuple[int, ...]] = {}  # For the bytes of each checked mask.

    def read(self, given: Any, count: int | None = None) -> Bools:
        """Check a mask, or those of `count` states, and return one flag per action."""
        size = self._actions.size
        shape = (size,) if count is None else (count, size)
        try:
            flags = np.asarray(self._actions.joint_mask(given))
        except NOT_A_MEMBER:
            flags = np.empty(0)
        if flags.shape not in (shape, (size,), (1, size)):
            raise ValueError(
                f"the action mask {reprlib.repr(given)} has the wrong length; give a flag for each "
                f"of the {size} actions (shape {shape}), or set use_action_mask=False"
            )
        if flags.dtype != bool and not ((flags == 0) | (flags == 1)).all():
            raise ValueError(f"the action mask {reprlib.repr(given)} must hold only 0 and 1")
        if not flags.any(axis=-1).all():
            raise ValueError(
                "the action mask is all zero in a live state; allow an action, or terminate"
            )
        flags = flags.astype(bool, copy=False)
        return flags.reshape(size) if count is None else np.broadcast_to(flags, shape)

    def store(self, state: int, mask: Any) -> None:
        """Check and remember a state's mask. None allows every action."""
        if (
            type(mask) is ndarray
            and mask.tobytes() in self.lists
            and mask.shape == (self._actions.size,)
        ):
            flags: Any = mask  # It has been checked before.
        else:
            flags = True if mask is None else self.read(mask)
        self._writable()[state] = flags
        self.open(state)
        if type(mask) is ndarray:
            self.lists[mask.tobytes()] = self.legal[state]

    def store_many(self, flags: Bools, where: Any = True) -> None:
        """Remember checked masks for the first states, or only `where` they were seen."""
        np.copyto(self._writable()[: len(flags)], flags, where=np.reshape(where, (-1, 1)))
        for state, listed in enumerate(self.legal):
            if listed:
                self.open(state)

    def open(self, state: int) -> None:
        """Fill in `legal[state]`."""
        if self.flags is None:
            self.legal[state] = self.every_action
            return
        key = self.flags[state].tobytes()
        if key not in self.lists:
            if len(self.lists) > _MOST_LISTS:
                self.lists.clear()
            self.lists[key] = tuple(np.flatnonzero(self.flags[state]).tolist())
        self.legal[state] = self.lists[key]

    def grow(self, rows: int) -> None:
        """Make room for more states."""
        self._rows = rows
        if self.flags is not None:
            self.flags = np.pad(
                self.flags, [(0, rows - len(self.flags)), (0, 0)], constant_values=True
            )

    def copy(self) -> Self:
        """Return masks that can change without changing these."""
        twin = copy.copy(self)
        twin.flags, twin.legal = copy.copy(self.flags), self.legal.copy()
        return twin

    def _writable(self) -> Bools:
        if self.flags is None:
            self.flags = np.ones((self._rows, self._actions.size), bool)
        return self.flags


def note_mask(masks: Masks, state: int, mask: Any) -> None:
    """Remember a state's mask. Usually it is the same as last time, and that costs little."""
    if type(mask) is list:
        mask = np.array(mask)
    if type(mask) is not ndarray or masks.lists.get(mask.tobytes()) is not masks.legal[state]:
        masks.store(state, mask)


def note_next_mask(masks: Masks, step: Step, mask: Any) -> None:
    """Remember the mask that came with `step`. At an episode's end, it may allow nothing."""
    if not (
        step.terminated or (step.truncated and type(mask) in (list, ndarray) and not np.any(mask))
    ):
        note_mask(masks, step.next_state, mask)
