"""The one owner of a player's state. One walk over its kernels makes, grows, saves and loads it."""

import copy
import functools
import threading
from collections.abc import Callable, Mapping
from dataclasses import is_dataclass
from types import EllipsisType, FunctionType
from typing import Any, NamedTuple, TypeAlias, TypeVar, cast

import numpy as np

from sarsa_gym.kernels.fields import (
    STATES,
    Buffer,
    Declared,
    Growing,
    Rows,
    fields_of,
    is_ours,
    marks,
)
from sarsa_gym.kernels.stream import Stream
from sarsa_gym.kernels.validation import array_problem, assigned_names, refuse_undeclared
from sarsa_gym.util.arrays import Ints
from sarsa_gym.util.checks import UNLIMITED
from sarsa_gym.util.interrupts import atomic

Numbers: TypeAlias = dict[str, float]
Arrays: TypeAlias = dict[str, Buffer]
_T = TypeVar("_T")
_NUMBER = (int, float, np.number, np.bool_)
_UNCHANGING = (str, bytes, tuple, frozenset, range, type, FunctionType, type(None))
_FEWEST_SPARE_ENTRIES, _MOST_SPARE_BYTES = 16, 2**17


class _Place(NamedTuple):
    """A field that holds state."""

    owner: object
    field: str
    declared: Declared | None = None

    @property
    def axes(self) -> tuple[str, ...]:
        return self.declared.axes if self.declared else ()

    def get(self) -> Any:
        return getattr(self.owner, self.field)

    def set(self, value: object) -> None:
        object.__setattr__(self.owner, self.field, value)


class StateRegistry:
    """Knows each number and array by its path from a named kernel, as in "explorer.rate.visits"."""

    def __init__(self, **sizes: int) -> None:
        self.sizes = {"one": 1, "two": 2, "lane": 1, "anything": UNLIMITED, **sizes}
        self.state_dtype: np.dtype = np.dtype(np.int64)
        self.kernels: dict[int, object] = {}
        self.numbers: dict[str, _Place] = {}
        self.arrays: dict[str, _Place] = {}
        self.version = 0  # Changes when an array or a kernel is replaced.
        self.resizing = threading.RLock()  # While a reader holds it, nothing is replaced.
        self.fetch: Callable[[], None] | None = None  # Set while compiled code has the numbers.
        self._entries: dict[int, int] = {}  # For each kernel with an "entry" axis, its length.
        self._safe_steps = 0  # How many more steps all of those are sure to have room for.

    def hold(self, path: str, kernel: _T) -> _T:
        """Take charge of a kernel and those inside it, or refuse state that cannot be handled."""
        if id(kernel) in self.kernels:
            return kernel
        cls: type = type(kernel)
        self.kernels[id(kernel)] = kernel
        if not is_ours(cls):
            refuse_undeclared(kernel)
        for field in fields_of(cls):
            name, value = f"{path}.{field.name}".lstrip("."), getattr(kernel, field.name)
            place = _Place(kernel, field.name, field.metadata.get("declared"))
            if place.declared:
                self._declare(name, place)
            elif "setting" in marks(field.type) or (
                isinstance(value, _UNCHANGING) and field.name not in assigned_names(cls)
            ):
                continue
            elif isinstance(value, _NUMBER):
                self.numbers[name] = place
            elif isinstance(value, np.ndarray | memoryview | Rows) and _is_numeric(value):
                self.arrays[name] = place
            elif is_dataclass(value):
                self.hold(name, value)
            else:
                raise TypeError(
                    f"{cls.__name__}.{field.name} is a {type(value).__name__}, which cannot be "
                    "saved or compiled; use numbers, arrays, dataclasses, per_state() or per_pair()"
                )
        return kernel

    @functools.cached_property
    def has_lanes(self) -> bool:
        """Whether anything is kept for each episode under way."""
        return any("lane" in place.axes for place in self.arrays.values())

    @atomic
    def swap(self, path: str, old: object, new: object) -> None:
        """Put a new kernel wherever an old one, which has no state, is."""
        with self.resizing:
            self.note_change()
            del self.kernels[id(old)]
            for kernel in self.kernels.values():
                for field in fields_of(type(kernel)):
                    if getattr(kernel, field.name) is old:
                        setattr(kernel, field.name, new)
            self.hold(path, new)

    @atomic
    def grow(self, **sizes: int) -> None:
        """Make axes at least this long."""
        with self.resizing:
            self.note_change()
            self.sizes |= {axis: max(n, self.sizes.get(axis, 0)) for axis, n in sizes.items()}
            for place in self.arrays.values():
                if place.declared:
                    self._fit(place)

    def make_room(self, steps: int) -> int:
        """Lengthen lists that are nearly full, and return how many of `steps` they can take."""
        if steps > self._safe_steps:
            rooms = (self._room_in(key, steps) for key in self._entries)
            self._safe_steps = min(rooms, default=UNLIMITED)
        steps = min(steps, self._safe_steps)
        self._safe_steps -= steps
        return steps

    def dump(self, **used: int) -> tuple[Numbers, Arrays]:
        """Return the numbers and the arrays. An axis that is named is cut to its `used` length."""
        self.settle()
        arrays = {}
        for name, place in self.arrays.items():
            ends = dict(used)
            if "entry" in place.axes:
                ends["entry"] = cast(Growing, place.owner).entries()
            corner: tuple[slice | EllipsisType, ...] = (
                *(slice(ends.get(axis)) for axis in place.axes),
                ...,
            )
            arrays[name] = np.asarray(place.get())[corner]
        return {name: place.get() for name, place in self.numbers.items()}, arrays

    def problem(self, numbers: Mapping[str, object], arrays: Arrays, **used: int) -> str | None:
        """Say what is wrong with a dump. It checks all that compiled code will use as an index."""
        for name, place in self.numbers.items():
            value = numbers[name]
            if not isinstance(value, _NUMBER) or (is_ours(type(place.owner)) and value != value):
                return f"{name} is {value!r}"
        lengths = self._entries_in(arrays)
        for name, place in self.arrays.items():
            sizes = self.sizes | used | {"entry": lengths.get(id(place.owner), 0)}
            fresh, ours = np.asarray(place.get()), is_ours(type(place.owner))
            if problem := array_problem(arrays[name], fresh, place.declared, sizes, ours=ours):
                return f"{name} {problem}"
        return None

    def load(self, numbers: Mapping[str, object], arrays: Arrays) -> None:
        """Take a dump that has no `problem`."""
        self.settle()
        for name, place in self.numbers.items():
            place.set(numbers[name])
        self._entries |= {k: n + _FEWEST_SPARE_ENTRIES for k, n in self._entries_in(arrays).items()}
        self.grow()
        for name, place in self.arrays.items():
            corner: tuple[slice | EllipsisType, ...] = (*map(slice, arrays[name].shape), ...)
            held = np.asarray(place.get())
            if held.dtype.names or arrays[name].any() or held.any():  # Zeros take no memory yet.
                held[corner] = arrays[name]

    def excerpt(self, kernel: _T, states: Ints) -> _T:
        """Return a copy of a kernel to play with, whose state i is the original's `states[i]`.

        Arrays as large as a linear function's weights are shared, and must only be read.
        """
        twin = copy.copy(kernel)
        for field in fields_of(type(kernel)):
            value = getattr(kernel, field.name)
            axes = _Place(kernel, field.name, field.metadata.get("declared")).axes
            if axes[:1] == ("state",):
                value = _quick(np.asarray(value)[states])
            elif isinstance(value, np.ndarray):
                value = value.copy()
            elif isinstance(value, memoryview | Rows) and not {"row", "slot"} & set(axes):
                value = _quick(np.array(value))
            elif is_dataclass(value) and not isinstance(value, Stream):
                value = self.excerpt(value, states)
            object.__setattr__(twin, field.name, value)
        return twin

    def recall(self) -> None:
        """Get the numbers back from compiled code."""
        if fetch := self.fetch:
            fetch()

    def settle(self) -> None:
        """Bring every number up to date."""
        self.recall()
        for kernel in self.kernels.values():
            if isinstance(kernel, Stream):
                kernel.park()

    def _declare(self, name: str, place: _Place) -> None:
        if "state" in place.axes and "state" not in self.sizes:
            raise ValueError(
                f"{type(place.owner).__name__} keeps something for each state, which needs a "
                'table; give features="table"'
            )
        self.arrays[name] = place
        if "entry" in place.axes:
            self._entries[id(place.owner)] = _FEWEST_SPARE_ENTRIES
        self._fit(place)

    def _entries_in(self, arrays: Arrays) -> dict[int, int]:
        places = self.arrays.items()
        return {id(p.owner): len(arrays[name]) for name, p in places if "entry" in p.axes}

    def _room_in(self, key: int, steps: int) -> int:
        owner = cast(Growing, self.kernels[key])
        used, most = owner.entries(), owner.most_entries()
        spare = min(steps, _MOST_SPARE_BYTES // self.state_dtype.itemsize)
        wanted = max(used // 4, spare, _FEWEST_SPARE_ENTRIES)
        if self._entries[key] < min(used + wanted, most):
            self._lengthen(key, min(used + 2 * wanted, most))
        return UNLIMITED if self._entries[key] >= most else self._entries[key] - used

    @atomic
    def _lengthen(self, key: int, entries: int) -> None:
        self._entries[key] = entries
        self.grow()

    def note_change(self) -> None:
        """Say that an array or a kernel is replaced, so that compiled code must be bound anew."""
        self.recall()
        self.version, self._safe_steps = self.version + 1, 0

    def _fit(self, place: _Place) -> None:
        assert place.declared
        sizes, held = self.sizes | {"entry": self._entries.get(id(place.owner), 0)}, place.get()
        shape = tuple(sizes[axis] for axis in place.axes)
        if held is not None and np.asarray(held).shape == shape:
            return
        dtype = self.state_dtype if place.declared.dtype is STATES else place.declared.dtype
        new = np.zeros(shape, dtype)  # Zeros take no memory until they are written.
        if place.declared.fill:
            new[:] = place.declared.fill
        if held is not None:
            old = np.asarray(held)
            shared = tuple(slice(min(pair)) for pair in zip(old.shape, shape, strict=True))
            new[shared] = old[shared]
        if isinstance(held, Rows):  # Others may hold it too.
            held.array = new
            held.clear()
        else:
            place.set(_quick(new))


def _is_numeric(array: Buffer) -> bool:
    return np.asarray(array).dtype.kind in "biuf"


def _quick(array: Buffer) -> Buffer:
    """Return the form of an array that CPython indexes fastest."""
    return array if array.dtype.names else array.data if array.ndim == 1 else Rows(array)
