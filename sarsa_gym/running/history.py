"""What happened in each episode."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sarsa_gym.core.kernels import Buffer
from sarsa_gym.core.protocol import Bools, Floats, Ints

_FIRST_ROOM = 2**24


@dataclass(frozen=True, eq=False)
class History:
    """One entry per episode."""

    returns: Floats  # The plain sum of rewards, with no discount.
    lengths: Ints
    truncated: Bools  # Cut off by a time limit or the end of a steps budget, without terminating.

    def __len__(self) -> int:
        return len(self.returns)


@dataclass(slots=True)
class Log:
    """A kernel class that records episodes, and pauses the loop at `pause_at` of them."""

    returns: Buffer
    lengths: Buffer
    truncated: Buffer
    size: int = 0
    pause_at: int = 0

    @classmethod
    def with_room_for(cls, episodes: int) -> Self:
        """Return an empty log."""
        return cls(
            np.empty(episodes).data,
            np.empty(episodes, np.int64).data,
            np.empty(episodes, bool).data,
        )

    @classmethod
    def for_budget(cls, most_episodes: int) -> Self:
        """Return a log that will rarely have to grow. Its arrays take memory only as they fill."""
        return cls.with_room_for(min(most_episodes, _FIRST_ROOM))

    def record(self, total: float, length: int, truncated: bool) -> bool:
        """Note a finished episode, and return whether the loop should pause."""
        size = self.size
        self.returns[size], self.lengths[size], self.truncated[size] = total, length, truncated
        self.size = size + 1
        return self.size == self.pause_at

    def grow(self, episodes: int) -> None:
        """Move to larger arrays."""
        for name in ("returns", "lengths", "truncated"):
            old = np.asarray(getattr(self, name))
            new = np.empty(episodes, old.dtype)
            new[: self.size] = old[: self.size]
            setattr(self, name, new.data)

    def history(self) -> History:
        """Return a view of the episodes so far."""
        columns = self.returns, self.lengths, self.truncated
        return History(*(np.asarray(column)[: self.size] for column in columns))
