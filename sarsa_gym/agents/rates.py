"""Kernel classes that read a schedule against the right count.

`peek` gives the current value, and `use` also counts. For alpha, `index` is a state-action pair and
`error` is its TD error. For exploration, `index` is a state and there is no error.
"""

from collections.abc import Callable
from dataclasses import dataclass

from sarsa_gym.agents.schedules import Schedule
from sarsa_gym.core.protocol import Buffer


@dataclass(slots=True)
class Clock:
    """How much an agent has learned from, over all calls."""

    steps: int = 0
    episodes: int = 0


class Rate:
    __slots__ = ()

    def peek(self, clock: Clock, index: int) -> float:
        raise NotImplementedError

    def use(self, clock: Clock, index: int, error: float) -> float:
        return self.peek(clock, index)

    def restart(self) -> None:
        """Forget all counts."""


@dataclass(slots=True)
class Fixed(Rate):
    value: float

    def peek(self, clock: Clock, index: int) -> float:
        return self.value


@dataclass(slots=True)
class PerEpisode(Rate):
    schedule: Schedule

    def peek(self, clock: Clock, index: int) -> float:
        return self.schedule.at(clock.episodes)


@dataclass(slots=True)
class PerStep(Rate):
    schedule: Schedule

    def peek(self, clock: Clock, index: int) -> float:
        return self.schedule.at(clock.steps)


@dataclass(slots=True)
class PerVisit(Rate):
    schedule: Schedule
    visits: Buffer

    def peek(self, clock: Clock, index: int) -> float:
        return self.schedule.at(self.visits[index] if index >= 0 else 0)  # -1: it has no row yet.

    def use(self, clock: Clock, index: int, error: float) -> float:
        count = self.visits[index]
        self.visits[index] = count + 1
        return self.schedule.at(count)

    def restart(self) -> None:
        clear(self.visits)


@dataclass(slots=True)
class PerReversal(Rate):
    """Kesten's rule (1958): counts how often a pair's error has changed sign.

    Errors of one sign mean that a value has yet to arrive, and alternating ones mean noise.
    """

    schedule: Schedule
    reversals: Buffer
    signs: Buffer

    def use(self, clock: Clock, index: int, error: float) -> float:
        count, last = self.reversals[index], self.signs[index]
        sign = 1 if error > 0.0 else -1 if error < 0.0 else last
        if sign != last:
            self.signs[index] = sign
            self.reversals[index] = count = count + abs(last)  # The first error reverses nothing.
        return self.schedule.at(count)

    def restart(self) -> None:
        clear(self.reversals)
        clear(self.signs)


def clear(counts: Buffer) -> None:
    """Set every entry to 0."""
    for index in range(len(counts)):
        counts[index] = 0


def make_rate(setting: float | Schedule, counter: Callable[[str, str], Buffer]) -> Rate:
    """Return the Rate for a number or a schedule. `counter(name, type code)` makes its arrays."""
    if not isinstance(setting, Schedule):
        return Fixed(setting)
    if setting.per == "visit":
        return PerVisit(setting, counter("visits", "q"))
    if setting.per == "reversal":
        return PerReversal(setting, counter("reversals", "q"), counter("signs", "b"))
    return PerEpisode(setting) if setting.per == "episode" else PerStep(setting)
