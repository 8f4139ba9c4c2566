"""Turns the members of spaces into hashable keys and table indices, and back.

A codec is built from plain data (see `descriptions.describe`), so a loaded agent needs no env.
"""

import math
import operator
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, Generic, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from sarsa_gym.util.arrays import Ints
from sarsa_gym.util.checks import UNLIMITED
from sarsa_gym.util.wrappers import Member

# What `key` and `check` may raise for something that is not a member.
NOT_A_MEMBER = (TypeError, ValueError, LookupError, OverflowError)


_Key = TypeVar("_Key", bound=Hashable)


class KeyedCodec(ABC, Generic[_Key]):
    """Members of a space <-> keys <-> indices. An int, a str or a tuple of them is its own key."""

    size: int  # The number of members, capped at UNLIMITED.
    hashable = True  # Whether members usually are their own keys.

    @abstractmethod
    def key(self, member: Member) -> _Key:
        """Return a hashable copy of `member`. Cheap: bounds are left to `check`."""

    @abstractmethod
    def check(self, key: _Key) -> None:
        """Raise ValueError if `key` is out of bounds."""

    @abstractmethod
    def index(self, key: _Key) -> int:
        """Return the position of a checked key, from 0 to size - 1."""

    @abstractmethod
    def key_at(self, index: int) -> _Key:
        """Invert `index`."""

    @abstractmethod
    def is_batch(self, given: Member) -> bool:
        """Tell a batch, shaped as vector envs shape it, from one member."""

    def member(self, key: _Key) -> Member:
        """Invert `key`, giving the types that the space's `contains` accepts."""
        return key

    def is_whole(self, key: _Key) -> bool:
        """Say whether a key has no fraction in it."""
        return True

    def split(self, batch: Member) -> Sequence[Member]:
        """Return the members of a batch."""
        return list(batch)

    def stack(self, members: Sequence[Member]) -> Member:
        """Invert `split`."""
        return tuple(members)

    def indices(self, batch: Member) -> Ints:
        """Return the checked index of each member of a batch."""
        keys = [self.key(member) for member in self.split(batch)]
        for key in keys:
            self.check(key)
        return np.array([self.index(key) for key in keys], np.int64)

    def members_at(self, indices: Ints) -> Member:
        """Invert `indices`."""
        return self.stack([self.member(self.key_at(index)) for index in indices.tolist()])


# A codec whose keys are only passed back to it.
Codec: TypeAlias = KeyedCodec[Any]


def _capped_product(sizes: Sequence[int]) -> int:
    total = 1
    for size in sizes:
        total = min(total * size, UNLIMITED)
    return total


def _digits(index: int, sizes: Sequence[int]) -> list[int]:
    digits = []
    for size in reversed(sizes):
        index, digit = divmod(index, size)
        digits.append(digit)
    return digits[::-1]


def _number(digits: Iterable[int | Ints], sizes: Sequence[int]) -> int | Ints:
    total: int | Ints = 0
    for digit, size in zip(digits, sizes, strict=True):
        total = total * size + digit
    return total


def _require(condition: object) -> None:
    if not condition:
        raise ValueError


def _whole(given: ArrayLike, dtype: DTypeLike) -> np.ndarray:
    """Return an array of `dtype`, refusing a conversion that would wrap or round."""
    values = np.asarray(given)
    if values.dtype == dtype:
        return values
    _require(values.dtype.kind in "biuf")
    with np.errstate(invalid="ignore"):
        converted = values.astype(dtype)
    _require((converted == values).all())
    return converted


class Integer(KeyedCodec[int]):
    """Discrete."""

    def __init__(self, n: int, start: int, dtype: str) -> None:
        self.size, self.start, self.dtype = min(n, UNLIMITED), start, np.dtype(dtype)
        self.stop = start + n

    def key(self, member: Member) -> int:
        try:
            return int(operator.index(member))
        except TypeError:
            return int(_whole(member, np.int64).item())

    def check(self, key: int) -> None:
        if not self.start <= key < self.stop:
            raise ValueError

    def index(self, key: int) -> int:
        return key - self.start

    def key_at(self, index: int) -> int:
        return index + self.start

    def is_batch(self, given: Member) -> bool:
        return type(given) is not int and np.ndim(given) > 0

    def member(self, key: int) -> Member:
        return key if self.dtype == np.int64 else self.dtype.type(key)

    def stack(self, members: Sequence[Member]) -> np.ndarray:
        return np.array(members, self.dtype)

    def indices(self, batch: Member) -> Ints:
        keys = _whole(batch, np.int64)
        _require(
            keys.ndim == 1 and (not keys.size or self.start <= keys.min() <= keys.max() < self.stop)
        )
        return np.asarray(keys - self.start if self.start else keys)

    def members_at(self, indices: Ints) -> np.ndarray:
        return (indices + self.start).astype(self.dtype, copy=False)


class Array(KeyedCodec[bytes]):
    """MultiDiscrete, MultiBinary and integer Box. The key is the array's bytes."""

    hashable = False

    def __init__(self, shape: list[int], low: list[int], high: list[int], dtype: str) -> None:
        self.shape, self.dtype = tuple(shape), np.dtype(dtype)
        self.low, self.high = np.array(low, dtype), np.array(high, dtype)
        self.lows = low
        self.sizes = [top - bottom + 1 for bottom, top in zip(low, high, strict=True)]
        _require(len(low) == math.prod(shape))
        self.size = _capped_product(self.sizes)

    def key(self, member: Member) -> bytes:
        if type(member) is not np.ndarray or member.dtype is not self.dtype:
            member = _whole(member, self.dtype)
        if member.shape != self.shape and not member.size == len(self.sizes) == 1:
            raise ValueError
        key: bytes = member.tobytes()
        return key

    def check(self, key: bytes) -> None:
        values = np.frombuffer(key, self.dtype)
        _require(not np.count_nonzero((values < self.low) | (values > self.high)))

    def index(self, key: bytes) -> int:
        values = np.frombuffer(key, self.dtype).tolist()
        return int(_number(list(map(operator.sub, values, self.lows)), self.sizes))

    def key_at(self, index: int) -> bytes:
        values = list(map(operator.add, _digits(index, self.sizes), self.lows))
        return np.array(values, self.dtype).tobytes()

    def is_batch(self, given: Member) -> bool:
        return np.ndim(given) > len(self.shape)

    def member(self, key: bytes) -> np.ndarray:
        return np.frombuffer(key, self.dtype).reshape(self.shape).copy()

    def stack(self, members: Sequence[Member]) -> np.ndarray:
        return np.array(members, self.dtype).reshape(-1, *self.shape)

    def indices(self, batch: Member) -> Ints:
        values = _whole(batch, self.dtype)
        _require(values.shape[1:] == self.shape)
        values = values.reshape(len(values), len(self.sizes))
        _require(((values >= self.low) & (values <= self.high)).all())
        digits = values.astype(np.int64) - self.low.astype(np.int64)
        return np.asarray(_number(digits.T, self.sizes))


class Real(Array):
    """A float Box. Its bounds are only a hint, as envs often pass them."""

    def __init__(self, shape: list[int], low: list[float], high: list[float], dtype: str) -> None:
        self.shape, self.dtype, self.size = tuple(shape), np.dtype(dtype), UNLIMITED
        self.low, self.high = np.array(low, float), np.array(high, float)
        self.sizes = [UNLIMITED] * len(low)

    def key(self, member: Member) -> bytes:
        if type(member) is not np.ndarray or member.dtype is not self.dtype:
            _require((values := np.asarray(member)).dtype.kind in "biuf")
            with np.errstate(over="ignore"):
                member = values.astype(self.dtype)
        return super().key(np.asarray(member + 0))  # -0.0 becomes 0.0.

    def check(self, key: bytes) -> None:
        _require(np.count_nonzero(np.isfinite(np.frombuffer(key, self.dtype))) == len(self.low))

    def is_whole(self, key: bytes) -> bool:
        return not (np.frombuffer(key, self.dtype) % 1).any()


class Text(KeyedCodec[str]):
    """Text, shortest first. With no `letters`, any string, as in MiniGrid's missions."""

    def __init__(
        self, shortest: int = 0, longest: int = UNLIMITED, letters: str | None = None
    ) -> None:
        self.lengths, self.letters = range(shortest, longest + 1), letters or ""
        self.size = UNLIMITED
        if letters is not None and (len(letters) == 1 or longest < 64):
            self.size = min(sum(len(letters) ** length for length in self.lengths), UNLIMITED)

    def key(self, member: Member) -> str:
        _require(isinstance(member, str))
        return str(member)

    def check(self, key: str) -> None:
        _require(len(key) in self.lengths and (not self.letters or set(key) <= set(self.letters)))

    def index(self, key: str) -> int:
        base = len(self.letters)
        shorter = sum(base**length for length in range(self.lengths.start, len(key)))
        return int(
            shorter + _number([self.letters.index(letter) for letter in key], [base] * len(key))
        )

    def key_at(self, index: int) -> str:
        base, length = len(self.letters), self.lengths.start
        while index >= base**length:
            index, length = index - base**length, length + 1
        return "".join(self.letters[digit] for digit in _digits(index, [base] * length))

    def is_batch(self, given: Member) -> bool:
        return isinstance(given, tuple | list | np.ndarray)


class Product(KeyedCodec[tuple[Hashable, ...]]):
    """Tuple, or Dict if there are `names`. The last part varies fastest."""

    def __init__(self, parts: Sequence[Codec], names: Sequence[str | int] | None = None) -> None:
        self.parts, self.names = parts, names
        self.sizes = [part.size for part in parts]
        self.size = _capped_product(self.sizes)
        self.hashable = names is None and all(part.hashable for part in parts)
        self._key_functions = [part.key for part in parts]

    def key(self, member: Member) -> tuple[Hashable, ...]:
        return tuple(map(operator.call, self._key_functions, self.unpack(member)))

    def check(self, key: tuple[Hashable, ...]) -> None:
        for part, item in zip(self.parts, key, strict=True):
            part.check(item)

    def is_whole(self, key: tuple[Hashable, ...]) -> bool:
        return all(part.is_whole(item) for part, item in zip(self.parts, key, strict=True))

    def index(self, key: tuple[Hashable, ...]) -> int:
        digits = [part.index(item) for part, item in zip(self.parts, key, strict=True)]
        return int(_number(digits, self.sizes))

    def key_at(self, index: int) -> tuple[Hashable, ...]:
        digits = _digits(index, self.sizes)
        return tuple(part.key_at(digit) for part, digit in zip(self.parts, digits, strict=True))

    def is_batch(self, given: Member) -> bool:
        return bool(self.parts) and self.parts[0].is_batch(self.unpack(given)[0])

    def member(self, key: tuple[Hashable, ...]) -> Member:
        return self.pack([part.member(item) for part, item in zip(self.parts, key, strict=True)])

    def split(self, batch: Member) -> Sequence[Member]:
        columns = [
            part.split(item) for part, item in zip(self.parts, self.unpack(batch), strict=True)
        ]
        return [self.pack(row) for row in zip(*columns, strict=True)]

    def stack(self, members: Sequence[Member]) -> Member:
        rows = [self.unpack(member) for member in members]
        return self.pack(
            [part.stack([row[i] for row in rows]) for i, part in enumerate(self.parts)]
        )

    def indices(self, batch: Member) -> Ints:
        columns = [
            part.indices(item) for part, item in zip(self.parts, self.unpack(batch), strict=True)
        ]
        _require(len({len(column) for column in columns}) == 1)
        return np.asarray(_number(columns, self.sizes))

    def unpack(self, member: Member) -> Member:
        """Return a member's parts, in order."""
        if len(member) != len(self.parts):
            raise ValueError
        if self.names is not None:
            return [member[name] for name in self.names]
        if type(member) is not tuple and isinstance(member, Mapping | str):
            raise TypeError
        return member

    def pack(self, items: Sequence[Member]) -> Member:
        """Invert `unpack`."""
        return tuple(items) if self.names is None else dict(zip(self.names, items, strict=True))


class Choice(KeyedCodec[tuple[int, Hashable]]):
    """OneOf, whose members are (which part, a member of that part)."""

    def __init__(self, parts: Sequence[Codec]) -> None:
        self.parts = parts
        self.size = min(sum(part.size for part in parts), UNLIMITED)
        self.hashable = all(part.hashable for part in parts)

    def key(self, member: Member) -> tuple[int, Hashable]:
        which, item = member
        _require(0 <= (which := operator.index(which)) < len(self.parts))
        return which, self.parts[which].key(item)

    def check(self, key: tuple[int, Hashable]) -> None:
        self.parts[key[0]].check(key[1])

    def is_whole(self, key: tuple[int, Hashable]) -> bool:
        return self.parts[key[0]].is_whole(key[1])

    def index(self, key: tuple[int, Hashable]) -> int:
        return sum(part.size for part in self.parts[: key[0]]) + self.parts[key[0]].index(key[1])

    def key_at(self, index: int) -> tuple[int, Hashable]:
        which = 0
        while index >= self.parts[which].size:
            index, which = index - self.parts[which].size, which + 1
        return which, self.parts[which].key_at(index)

    def is_batch(self, given: Member) -> bool:
        return not given or isinstance(given[0], tuple | list)

    def member(self, key: tuple[int, Hashable]) -> Member:
        return np.int64(key[0]), self.parts[key[0]].member(key[1])
