"""Kernel classes that give compiled code each state's legal actions. CPython uses a list."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sarsa_gym.core.protocol import Bools, Buffer, Constant


@dataclass(slots=True)
class EveryAction:
    n_actions: Constant

    def __getitem__(self, state: int) -> Sequence[int]:
        return range(self.n_actions)


@dataclass(slots=True)
class ListedActions:
    offsets: Buffer
    actions: Buffer

    def __getitem__(self, state: int) -> Buffer:
        return self.actions[self.offsets[state] : self.offsets[state + 1]]


def legal_actions(masks: Bools | None, n_actions: int) -> EveryAction | ListedActions:
    """Return the lookup for these masks."""
    if masks is None:
        return EveryAction(n_actions)
    offsets = np.concatenate([[0], masks.sum(axis=1).cumsum()]).astype(np.uint32)
    return ListedActions(offsets, np.nonzero(masks)[1].astype(np.uint32))
