"""An observation as a flat vector of numbers, which is how a feature map sees it."""

import math
import zlib
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from operator import le
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from sarsa_gym.kernels.protocols import State
from sarsa_gym.spaces import descriptions
from sarsa_gym.spaces.codecs import NOT_A_MEMBER, Array, Choice, Codec, Integer, Product, Real
from sarsa_gym.spaces.numbering import Observations
from sarsa_gym.util.arrays import Floats

MAX_NUMBERS = 5_000
_TOO_MANY = (
    "an observation has {:,} numbers, and the limit is {:,}; shrink it with gymnasium.wrappers."
    'ResizeObservation or TransformObservation, or if it takes few values, give features="table"'
)


class Grid(NamedTuple):
    """Channel k of a board's cell is number `start + cell * cell_step + k * channel_step`."""

    start: int
    height: int
    width: int
    channels: int
    cell_step: int
    channel_step: int


class Vectors(Observations):
    """Flattens observations. `low`, `high` and `is_float` describe each of the numbers."""

    def __init__(self, space: descriptions.Description) -> None:
        if (count := count_numbers(space)) > MAX_NUMBERS:
            raise ValueError(_TOO_MANY.format(count, MAX_NUMBERS))
        super().__init__(space)
        self.low, self.high, is_float = np.array(list(_bounds(self.codec)), float).T
        self.is_float, self.n_numbers = is_float.astype(bool), count
        self.grid = max(_grids(space, 0), key=lambda grid: grid.height * grid.width, default=None)
        lone = self.codec if isinstance(self.codec, Array) else None  # It saves a look-up.
        self._lone = lone is not None
        self._write = _array_writer(lone, "numbers") if lone else _writer(self.codec, 0)

    def read(self, observation: object, legal: Sequence[int], state: State) -> None:
        """Check an observation, and write it into a state's `numbers`."""
        try:  # A field is set far sooner through the array of one that holds the record.
            self._write(observation, state.base if self._lone else state["numbers"])
        except NOT_A_MEMBER:
            raise self.outside(observation) from None


def count_numbers(space: descriptions.Description) -> int:
    """Return how many numbers an observation has."""
    if "parts" in space:
        return sum(map(count_numbers, space["parts"]))
    return math.prod(space.get("shape", ()))


def floats_in(space: descriptions.Description) -> list[Real]:
    """Return the parts of a space that are floats."""
    if space["space"] == "Real":
        return [descriptions.make_codec(space)]  # type: ignore[list-item]
    return [real for part in space.get("parts", ()) for real in floats_in(part)]


def has_fractional_bounds(space: descriptions.Description) -> bool:
    """Say whether a space's bounds show that its floats are more than whole numbers."""
    bounds = [np.concatenate([real.low, real.high]) for real in floats_in(space)]
    return any((side != np.floor(side)).any() for side in bounds)


def _bounds(codec: Codec) -> Iterator[tuple[float, float, bool]]:
    if isinstance(codec, Product):
        for part in codec.parts:
            yield from _bounds(part)
    elif isinstance(codec, Array):
        floats = isinstance(codec, Real)
        yield from ((low, high, floats) for low, high in zip(codec.low, codec.high, strict=True))
    elif isinstance(codec, Integer):
        yield codec.start, codec.stop - 1, False
    elif isinstance(codec, Choice):
        raise ValueError("features cannot take a OneOf; flatten it with FlattenObservation")
    else:
        yield 0, 2**32, False


def _grids(space: descriptions.Description, start: int) -> Iterator[Grid]:
    """Yield the arrays with rows and columns. Channels come last, unless the shape says first."""
    for part in space.get("parts", ()):
        yield from _grids(part, start)
        start += count_numbers(part)
    if len(shape := [n for n in space.get("shape", ()) if n > 1]) < 2:
        return
    *front, rows, columns = shape
    if len(shape) == 2 or (
        rows == columns != shape[0] or (shape[0] != shape[1] and shape[0] < min(rows, columns))
    ):
        yield Grid(start, rows, columns, math.prod(front), 1, rows * columns)
    else:
        yield Grid(start, shape[0], shape[1], math.prod(shape[2:]), math.prod(shape[2:]), 1)


def _writer(codec: Codec, start: int) -> Callable[[Any, Floats], None]:
    """Return what checks a member, and writes its numbers from `start` on."""
    if isinstance(codec, Product):
        starts = accumulate((len(list(_bounds(part))) for part in codec.parts), initial=start)
        writers = list(map(_writer, codec.parts, starts))

        def write_parts(member: Any, numbers: Floats) -> None:
            for write, item in zip(writers, codec.unpack(member), strict=True):
                write(item, numbers)

        return write_parts
    if isinstance(codec, Array):
        return _array_writer(codec, slice(start, start + len(codec.low)))

    def write_one(member: Any, numbers: Floats) -> None:
        codec.check(key := codec.key(member))
        numbers[start] = zlib.crc32(key.encode()) if isinstance(key, str) else key

    return write_one


def _array_writer(codec: Array, place: Any) -> Callable[[Any, Floats], None]:
    """It runs at every step, so a few numbers are checked as a list, which is far quicker."""
    dtype, shape = codec.dtype, codec.shape
    lows, highs, real = codec.low.tolist(), codec.high.tolist(), isinstance(codec, Real)
    few, low, high = len(lows) <= 48, max(lows, default=0), min(highs, default=0)
    bits = dtype.kind == "b" and low < high

    def write(member: Any, numbers: Floats) -> None:
        if type(member) is not ndarray or member.dtype is not dtype or member.shape != shape:
            member = np.frombuffer(codec.key(member), dtype)
        numbers[place] = flat = member if member.ndim == 1 else member.ravel()
        if not few:
            sound = bits or (not real and low <= flat.min() and flat.max() <= high)
        elif real:
            sound = math.isfinite(sum(flat.tolist()))
        else:
            items = flat.tolist()
            sound = low <= min(items) and (max(items) <= high or all(map(le, items, highs)))
        if not sound:
            codec.check(flat.tobytes())

    return write
