"""The kernel class that sizes the Planner's bonuses."""

from dataclasses import dataclass
from math import log

_HOPE = 0.6  # An untried action is worth this many prizes, for each unit of boldness.
_RETRY = 9e-5  # Times boldness to the fifth: it is tiny until every pair has had many tries.
_FORGET = 0.0005


@dataclass(slots=True)
class Boldness:
    """Optimism grows with the steps for each known pair, so a vast task is explored modestly.

    Rewards count in units of the first one, so that their scale changes nothing.
    """

    level: float = 0.0
    hope: float = 0.0  # What an untried action is worth.
    retry: float = 0.0  # How many unseen lucky outcomes a tried one is credited with.
    variance: float = 0.0  # That of a usual pair's return.
    per_unit: float = 0.0
    prize: float = 1.0  # The best mean reward of an outcome. One that repeats counts for ever.
    prize_outcome: int = -1
    cost: float = 0.0  # The mean of the costs of steps, also counted for ever.
    costs: int = 0
    steps: int = 0
    pairs: int = 0
    repeats: int = 0

    def take_stock(self, outcome: int, mean: float, reward: float, horizon: float) -> None:
        """Take in a step's reward, and its outcome's mean one. After an end, `horizon` is 1."""
        self.steps += 1
        if mean * horizon > self.prize or outcome == self.prize_outcome:
            self.prize, self.prize_outcome = max(mean * horizon, 1.0), outcome
        if reward < 0.0 and horizon > 1.0:
            self.costs += 1
            self.cost += (-reward * horizon - self.cost) / self.costs
        self.level = level = log(1.0 + self.steps / self.pairs)
        self.hope = _HOPE * level * max(self.prize, self.cost / 3)
        self.retry = _RETRY * level * level * level * level * level

    def note_variance(self, variance: float) -> None:
        """Take in that of the pair just played."""
        self.repeats += 1
        self.variance += (variance - self.variance) * max(_FORGET, 1.0 / self.repeats)
