"""The default features: tilings that are added as the task shows what it needs."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sarsa_gym.kernels.fields import Buffer, Setting, declared
from sarsa_gym.spaces.descriptions import Description
from sarsa_gym.spaces.hashing import ABSENT, HashIndex, salts
from sarsa_gym.spaces.numbering import Actions
from sarsa_gym.spaces.vectors import Vectors
from sarsa_gym.util import checks
from sarsa_gym.util.arrays import Floats
from sarsa_gym.values.features import boards
from sarsa_gym.values.features.base import FeatureMap, FeatureSettings
from sarsa_gym.values.features.boards import Board, NoBoard, mix
from sarsa_gym.values.features.growth import MANY_NUMBERS, Growth
from sarsa_gym.values.features.sample import Sample
from sarsa_gym.values.features.tilings import DRAFTS, MOST_AXES, Tilings

SURVEY = 256  # Observations that only find the first ranges.
_MOST_WEIGHTS, _MOST_SAMPLED_NUMBERS = 10_000_000, 2**21


@dataclass(frozen=True)
class AdaptiveTiles(FeatureSettings):
    """The default features, for up to 5,000 numbers. docs/features.md describes them.

    Args:
        tilings: How many it may choose, over the first million steps or so, beside those that
            each number has to itself. A step costs in proportion.
    """

    kind = "adaptive"

    tilings: int = 76

    def __post_init__(self) -> None:
        object.__setattr__(self, "tilings", checks.integer("tilings", self.tilings, 0, 1024))

    def build(self, observations: Description, actions: Actions) -> "AdaptiveCoding":
        vectors = Vectors(observations)
        n, block = vectors.n_numbers, 8192  # The rows of a tiling.
        while block > 16 and block * (self.tilings + 24) * actions.size > _MOST_WEIGHTS:
            block //= 2
        slots, singles = 8 * block - 1, min(max(round(16 / n), 1), 4)
        board, objects = _board(vectors, slots, 16 * block)
        first_row, single_rows = slots + 16 * block * bool(objects), 32 if n > MANY_NUMBERS else 128
        size, most = first_row + n * singles * single_rows + self.tilings * block, n * singles
        items, most = min(4096, _MOST_SAMPLED_NUMBERS // n), most + self.tilings
        sample = Sample(
            n_actions=actions.size,
            block=block,
            sums=np.zeros(block * (actions.size + 1)).data,
            counts=np.zeros(block * (actions.size + 1)).data,
            places=np.zeros(items, np.int64).data,
        )
        growth = Growth(
            tilings=(tilings := Tilings(size=size)),
            sample=sample,
            board=board,
            singles=singles,
            single_rows=single_rows,
            most_searched=self.tilings,
            next_row=np.array([first_row]).data,
        )
        on_board = isinstance(board, Board) and board.height * board.width * board.channels
        return AdaptiveCoding(
            reader=vectors,
            size=size,
            most_active=1 + most + max(objects - on_board * singles, 0),
            warm_up=SURVEY,
            index=HashIndex(),
            salts=salts(n),
            tilings=tilings,
            board=board,
            growth=growth,
        )

    def summary(self, features: FeatureMap) -> str:
        assert isinstance(features, AdaptiveCoding)
        objects = " and a board's objects" if features.board.sparse else ""
        return f"{features.tilings.count[0]:,} adaptive tilings{objects}"


@dataclass(slots=True, kw_only=True)
class AdaptiveCoding(FeatureMap):
    """The observation itself, while `index` has room; one tile of each tiling; and any objects."""

    index: HashIndex  # Its slots are the first rows.
    salts: Buffer
    tilings: Tilings
    board: Board | NoBoard
    growth: Growth
    pace: Setting[float] = 1.55  # Each batch of tilings waits for so many times the updates.
    updates: int = SURVEY
    next_growth: int = int(SURVEY * pace)
    interval: int = 1  # The updates from one that is sampled to the next.
    lows: Buffer = declared(0.0, "number")  # Of all that has been seen. They are only for show.
    highs: Buffer = declared(0.0, "number")

    def encode(self, numbers: Buffer, rows: Buffer, values: Buffer) -> int:
        slot, count = self.index.find(self.key(numbers), False), 0
        if slot != ABSENT:
            rows[0], values[0], count = slot, 1.0, 1
        count = self.tilings.encode(numbers, rows, values, count)
        return self.board.encode(numbers, rows, values, count)

    def key(self, numbers: Buffer) -> float:
        """Return what tells an observation from others."""
        key = 1.0
        for d in range(len(numbers)):
            key += numbers[d] * self.salts[d]
        return key

    def adapt(self, numbers: Buffer) -> None:
        for d in range(len(numbers)):
            first = self.warm_up == SURVEY
            self.lows[d] = numbers[d] if first else min(self.lows[d], numbers[d])
            self.highs[d] = numbers[d] if first else max(self.highs[d], numbers[d])
        self.index.find(self.key(numbers), True)
        self.board.adapt(numbers, self.warm_up > 0)
        if self.warm_up:
            self.growth.sample.add(numbers, 0, 0.0)
            self.warm_up -= 1
            if self.warm_up == 0:
                self.board.settle()
                self.growth.grow(False)

    def learn(self, numbers: Buffer, action: int, error: float) -> None:
        growth = self.growth
        self.updates += 1
        if self.updates % max(self.interval, 1) == 0:
            growth.sample.add(numbers, action, error)
            growth.seed = mix(growth.seed, action)  # So that each run draws other tilings.
        if self.updates >= self.next_growth:
            growth.grow(not growth.finished())  # A number may begin to vary at any time.
            self.next_growth = int(self.updates * self.pace)
            self.interval = 1 + (self.next_growth - self.updates) // len(growth.sample.errors)

    def is_exact(self, row: int) -> bool:
        return row < len(self.index.keys)

    def axes(self) -> dict[str, int]:
        n, sample = self.reader.n_numbers, self.growth.sample
        most = n * self.growth.singles + self.growth.most_searched
        return {
            "number": n,
            "slot": 8 * sample.block - 1,
            "item": len(sample.places),
            "kind": boards.KINDS,
            "tiling": most,
            "tiling and draft": most + DRAFTS,
            "axes of one": MOST_AXES,
            "axis": (most + DRAFTS) * MOST_AXES,
        }

    def ranges(self) -> tuple[Floats, Floats]:
        """Return the lowest and highest values that have been seen."""
        return np.array(self.lows), np.array(self.highs)


def _board(vectors: Vectors, first_row: int, n_rows: int) -> tuple[Board | NoBoard, int]:
    """Return the kernel for the largest array with rows and columns, and its most features."""
    if vectors.grid is None:
        return NoBoard(), 0
    layout: dict[str, Any] = vectors.grid._asdict()
    layout |= {"first_row": first_row, "n_rows": n_rows}
    board = Board(
        **layout, layout=np.array([*layout.values()]).data, salts=salts(layout["channels"])
    )
    return board, boards.most_objects(board.height * board.width)
