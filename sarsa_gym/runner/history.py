"""What happened in each episode."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from sarsa_gym.kernels.fields import Buffer
from sarsa_gym.util.arrays import Bools, Floats, Ints

_FIRST_ROOM = 2**24
_LOOK_BACK = 100_000  # Episodes. It keeps a progress bar quick.


@dataclass(frozen=True, eq=False, repr=False)
class History:
    """One entry per episode.

    Attributes:
        returns: The plain sum of its rewards, with no discount.
        lengths: Its steps.
        truncated: Whether a time limit, or the end of a steps budget, cut it off.
    """

    returns: Floats
    lengths: Ints
    truncated: Bools
    unfinished_return: float = 0.0  # Of an episode that is under way, or was broken off.
    unfinished_length: int = 0
    earned: Sequence[tuple[int, float]] = ()  # (steps, total reward), until an episode first ends.
    # Steps that covered, and were not played for reward. Only the default explorers take them.
    exploring_steps: Ints | int = field(default=0, kw_only=True)

    @property
    def exploring(self) -> Bools:
        """Which episodes had exploring steps. Their returns say little of what has been learned."""
        return np.broadcast_to(np.greater(self.exploring_steps, 0), len(self))

    @property
    def reward_per_step(self) -> float:
        """The mean reward, which is what counts in a task with no end."""
        steps = int(self.lengths.sum()) + self.unfinished_length
        return (float(self.returns.sum()) + self.unfinished_return) / steps if steps else np.nan

    @property
    def never_ended(self) -> bool:
        """Whether it is one long episode, so that only `earned` shows how it went."""
        return len(self) <= 1 < len(self.earned)

    @property
    def recent_return(self) -> float:
        """The mean return of the last 100 episodes that did not explore, or of any if all did."""
        return float(self._recent()[0].mean()) if len(self) else np.nan

    def _recent(self) -> tuple[Floats, bool]:
        """Return those returns, and whether others were passed over."""
        explored = np.broadcast_to(self.exploring_steps, len(self))[-_LOOK_BACK:]
        kept = np.flatnonzero(explored == 0)[-100:] - len(explored)
        if not len(kept):
            return self.returns[-100:], False
        return self.returns[kept], bool(kept[0] < -len(kept))

    def __repr__(self) -> str:
        steps = int(self.lengths.sum()) + self.unfinished_length
        if len(self) < 2:
            summary = f"{self.reward_per_step:.4g} reward a step"
        else:
            last, chosen = self._recent()
            summary = f"mean return {last.mean():.4g} over the last {len(last)}"
            summary += " that did not explore" * chosen
        return f"<History: {len(self):,} episodes, {steps:,} steps, {summary}>"

    def __len__(self) -> int:
        return len(self.returns)


@dataclass(slots=True)
class EpisodeRecorder:
    """A kernel class that records episodes, and pauses the loop at `pause_at` of them."""

    returns: Buffer
    lengths: Buffer
    truncated: Buffer
    explored: Buffer
    size: int = 0
    pause_at: int = 0
    unfinished: tuple[float, int] = (0.0, 0)  # The return and length of the episode under way.
    earned: tuple[tuple[int, float], ...] = ()

    @classmethod
    def for_budget(cls, most_episodes: int) -> Self:
        """Return one that will rarely have to grow. Its arrays take memory only as they fill."""
        room = min(most_episodes, _FIRST_ROOM)
        lengths, explored = np.empty((2, room), np.int64)
        return cls(np.empty(room), lengths, np.empty(room, bool), explored)

    def record(self, total: float, length: int, truncated: bool, explored: int) -> bool:
        """Note a finished episode, and return whether the loop should pause."""
        size = self.size
        self.returns[size], self.lengths[size], self.truncated[size] = total, length, truncated
        self.explored[size], self.size = explored, size + 1
        return self.size == self.pause_at

    def pause_after(self, episodes: int, most_episodes: int) -> bool:
        """Have the loop pause at so many episodes, or when full. Return whether arrays moved."""
        if full := self.size == len(self.returns) < most_episodes:
            more = min(3 * self.size, most_episodes - self.size)
            for name in ("returns", "lengths", "truncated", "explored"):
                setattr(self, name, np.pad(getattr(self, name), (0, more)))
        self.pause_at = min(episodes, len(self.returns))
        return full

    def history(self) -> History:
        """Return a view of the episodes so far."""
        size = self.size
        columns = self.returns[:size], self.lengths[:size], self.truncated[:size]
        return History(
            *columns, *self.unfinished, self.earned, exploring_steps=self.explored[:size]
        )
