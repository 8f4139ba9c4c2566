"""An observation as a flat list of numbers, which is how tiles see it."""

import zlib
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from sarsa_gym.spaces import descriptions
from sarsa_gym.spaces.codecs import Array, Choice, Codec, Integer, Product, Real
from sarsa_gym.spaces.numbering import Observations

MAX_NUMBERS = 256
_TOO_MANY = (
    "an observation has {:,} numbers, and tiles take at most {}; they cannot learn from images. "
    "Reduce it to the few that matter, with gymnasium.wrappers.TransformObservation"
)


class Points(Observations):
    """Puts each observation in a row of `q.points`, whose number is the state's handle.

    A lane takes its `room` handles in turn. Handle 0 is for an observation that is in no lane.
    """

    dense = False

    def __init__(self, space: descriptions.Description, room: int = 8) -> None:
        super().__init__(space)
        self.known: dict[Any, int] = {}  # No handle lasts, so none is remembered.
        self.room = room
        self.q: Any = None
        self.grow: Callable[..., None]
        self.low, self.high, is_float = np.array(list(_bounds(self.codec)), float).T
        self.is_float = is_float.astype(bool)
        if len(self.low) > MAX_NUMBERS:
            raise ValueError(_TOO_MANY.format(len(self.low), MAX_NUMBERS))
        self._flat_shape = (len(self.low),) if isinstance(self.codec, Real) else None

    def __len__(self) -> int:
        return len(self.q.points)

    def numbers(self, observation: Any) -> list[float]:
        """Return a checked observation's numbers."""
        if type(observation) is np.ndarray and observation.shape == self._flat_shape:
            numbers: list[float] = observation.tolist()  # The usual case, at a tenth of the cost.
            if observation.dtype is self.codec.dtype and (total := sum(numbers)) - total == 0:  # type: ignore[attr-defined]
                return numbers
        return list(_numbers(self.codec, self.checked(observation)))

    def admit(self, observation: Any, lane: int = 0) -> int:
        """Return a new handle on an observation."""
        numbers, q, handle = self.numbers(observation), self.q, 0
        if lane >= 0:
            turn = q.turns[lane] = (q.turns[lane] + 1) % self.room
            handle = 1 + lane * self.room + turn
            if handle >= len(q.coded):
                self.grow(handle=1 + len(q.turns) * self.room)
        q.points.array[handle] = numbers
        q.coded[handle] = False
        return handle

    def observation(self, handles: Any) -> list[Any]:
        """Return the numbers that some recent handles stand for."""
        return [tuple(self.q.points[handle]) for handle in handles]


def floats_in(space: descriptions.Description) -> list[Real]:
    """Return the parts of a space that are floats."""
    if space["space"] == "Real":
        return [descriptions.make_codec(space)]  # type: ignore[list-item]
    return [real for part in space.get("parts", ()) for real in floats_in(part)]


def needs_tiles(space: descriptions.Description) -> bool:
    """Say whether a space's bounds show that its floats are more than whole numbers."""
    bounds = [np.concatenate([real.low, real.high]) for real in floats_in(space)]
    if (count := sum(map(len, bounds)) // 2) > 4096:  # Fewer might yet be a one-hot vector.
        raise ValueError(_TOO_MANY.format(count, MAX_NUMBERS))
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
        raise ValueError("tiles cannot take a OneOf; flatten it with FlattenObservation")
    else:
        yield 0, 2**32, False


def _numbers(codec: Codec, key: Any) -> Iterator[float]:
    if isinstance(codec, Product):
        for part, item in zip(codec.parts, key, strict=True):
            yield from _numbers(part, item)
    elif isinstance(codec, Array):
        yield from np.frombuffer(key, codec.dtype).tolist()
    else:
        yield zlib.crc32(key.encode()) if isinstance(key, str) else key
