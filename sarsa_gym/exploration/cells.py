"""Covering where there is no table: over cells, each of which holds alike observations."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from sarsa_gym.exploration.explorers import draw_tied, greedy
from sarsa_gym.exploration.novelty import Novelty
from sarsa_gym.kernels.fields import Buffer, Setting, declared, out_of_line
from sarsa_gym.kernels.stream import Stream
from sarsa_gym.spaces.hashing import ABSENT, HashIndex

_MOST_FRACTIONS = 128  # A number that takes more is continuous,
_ACROSS = 32  # and has from half this many cells across its range.


@dataclass(slots=True, kw_only=True)
class Cells:
    """Numbers the cells. Whole numbers, and floats that take few values, are told apart exactly."""

    salts: Setting[Buffer]
    index: HashIndex = field(default_factory=HashIndex)
    fractions: HashIndex = field(default_factory=HashIndex)
    n_fractions: Buffer = declared(0, "number")
    lows: Buffer = declared(1e100, "number")
    highs: Buffer = declared(-1e100, "number")
    widths: Buffer = declared(0.0, "number")  # Powers of two, so that they seldom change.
    exact: bool = True  # Whether each cell is one observation.

    @out_of_line
    def find(self, numbers: Buffer) -> int:
        """Return an observation's cell, or ABSENT if it is new and there is no more room."""
        key = 1.0
        for d in range(len(numbers)):
            x = min(max(numbers[d], -1e100), 1e100)
            if not self.lows[d] <= x <= self.highs[d]:
                self.lows[d], self.highs[d] = min(self.lows[d], x), max(self.highs[d], x)
                span = max(self.highs[d] - self.lows[d], 1e-100)
                self.widths[d] = math.ldexp(1.0, math.frexp(span / _ACROSS)[1])
            if self.n_fractions[d] > _MOST_FRACTIONS:
                x, self.exact = (x // self.widths[d] + 0.5) * self.widths[d], False
            elif abs(x) < 1e15 and x != math.floor(x):
                known = self.fractions.count
                slot = self.fractions.find(x * self.salts[d], True)
                self.n_fractions[d] += slot == ABSENT or self.fractions.count > known
            key += x * self.salts[d]
        return self.index.find(key, True)


@dataclass(slots=True, kw_only=True)
class CellCoverage(Novelty):
    """Novelty for each cell. One that is ABSENT counts as never tried."""

    repeat: Setting[float] = 0.8  # The chance of playing an action again.
    tried: Buffer = declared(False, "slot", "action")
    novelty: Buffer = declared(0.0, "slot", "action")
    outcomes: Buffer = declared(0.0, "slot", "action")
    deterministic: bool = True  # Whether each pair has always had the same outcome.

    def choose(self, cell: int, legal: Sequence[int], last: int, holds: bool, rng: Stream) -> int:
        """Return an action with the most novelty, or else the `last` again.

        That may be any where it `holds`, as one step seldom leaves a cell of continuous numbers.
        """
        again = False
        for action in legal:
            again = again or action == last
        if again and not (holds or cell == ABSENT):
            again = self.novelty[cell][last] == self.best(cell, legal)
        if again and rng.random() < self.repeat:
            return last
        if cell == ABSENT:
            return legal[int(rng.random() * len(legal))]
        best, ties = greedy(self.novelty[cell], legal)
        return draw_tied(self.novelty[cell], legal, best, ties, rng)

    def learn(self, cell: int, action: int, outcome: float, onward: float) -> bool:
        """Take note of a step, and return whether its pair had been tried before."""
        if cell == ABSENT:
            return False
        old = not self.mark(cell, action)
        if old and outcome != self.outcomes[cell][action]:
            self.deterministic = False
        self.outcomes[cell][action] = outcome
        self.back_up(cell, action, onward - 1.0)
        return old
