"""Kernel classes that read a schedule against the right count.

`peek` gives the current value, and `use` also counts a visit. `index` is a state-action pair for
alpha, and a state for exploration.
"""

from dataclasses import dataclass
from typing import TypeAlias

from sarsa_gym.agents.schedules import Schedule
from sarsa_gym.core.protocol import Buffer


@dataclass(slots=True)
class Clock:
    """How much an agent has learned from, over all calls."""

    steps: int = 0
    episodes: int = 0


@dataclass(slots=True)
class Fixed:
    value: float

    def peek(self, clock: Clock, index: int) -> float:
        return self.value

    use = peek


@dataclass(slots=True)
class PerEpisode:
    schedule: Schedule

    def peek(self, clock: Clock, index: int) -> float:
        return self.schedule.at(clock.episodes)

    use = peek


@dataclass(slots=True)
class PerStep:
    schedule: Schedule

    def peek(self, clock: Clock, index: int) -> float:
        return self.schedule.at(clock.steps)

    use = peek


@dataclass(slots=True)
class PerVisit:
    schedule: Schedule
    visits: Buffer

    def peek(self, clock: Clock, index: int) -> float:
        return self.schedule.at(self.visits[index])

    def use(self, clock: Clock, index: int) -> float:
        count = self.visits[index]
        self.visits[index] = count + 1
        return self.schedule.at(count)


Rate: TypeAlias = Fixed | PerEpisode | PerStep | PerVisit


def counts_visits(setting: float | Schedule) -> bool:
    """Say whether `setting` needs a table of visit counts."""
    return isinstance(setting, Schedule) and setting.per == "visit"


def make_rate(setting: float | Schedule, visits: Buffer) -> Rate:
    """Return the Rate for a number or a schedule."""
    if not isinstance(setting, Schedule):
        return Fixed(setting)
    if setting.per == "visit":
        return PerVisit(setting, visits)
    return PerEpisode(setting) if setting.per == "episode" else PerStep(setting)
