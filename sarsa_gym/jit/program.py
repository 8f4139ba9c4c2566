"""Binds a tree of kernel objects to machine code."""

import contextlib
import dataclasses
import functools
import struct
import threading
from array import array
from collections.abc import Callable
from pathlib import Path
from types import FunctionType
from typing import Any

import numba
import numpy as np
from numba.core import types
from numba.extending import intrinsic

from sarsa_gym.core.digests import PACKAGE, Digest, library_of
from sarsa_gym.core.protocol import Constant
from sarsa_gym.core.stream import Stream
from sarsa_gym.jit.arrays import Plain
from sarsa_gym.jit.primitives import Pcg64
from sarsa_gym.jit.structs import OPTIONS, Field, Struct, call_on_stack

_SCALARS = {bool: (types.boolean, "?7x"), int: (types.int64, "q"), float: (types.float64, "d")}
_OWN_SOURCE = Digest([f.read_bytes() for f in sorted(Path(__file__).parent.glob("*.py"))]).text
_COMPILING = threading.Lock()


class Program:
    """`root.advance(steps)`, compiled. Fields are copied in before a call and out after it.

    Arrays are shared, so a Program lasts only until one of them is replaced.
    """

    def __init__(self, root: Any) -> None:
        self._formats: list[str] = []
        self._scalars: list[tuple[Any, str]] = []
        self._streams: list[tuple[Stream, Pcg64]] = []
        self._all_ours = True
        kind = self._lay_out(root)
        self._frame = struct.Struct("=" + "".join(self._formats))
        self._memory = array("q", [0]) * kind.words
        self._address = self._memory.buffer_info()[0]
        with _COMPILING:
            self._run = _compile(kind, cache=self._all_ours)

    def advance(self, steps: int) -> None:
        """Do what `root.advance(steps)` does."""
        for stream, twin in self._streams:
            state, increment = stream.state
            words = state.to_bytes(16) + increment.to_bytes(16)
            twin.high, twin.low, twin.increment_high, twin.increment_low = struct.unpack(
                ">4q", words
            )
        self._frame.pack_into(self._memory, 0, *[getattr(*place) for place in self._scalars])
        try:
            self._run(self._address, steps)
        finally:
            values = self._frame.unpack_from(self._memory)
            for (owner, name), value in zip(self._scalars, values, strict=True):
                object.__setattr__(owner, name, value)
            for stream, twin in self._streams:
                words = struct.pack(
                    ">4q", twin.high, twin.low, twin.increment_high, twin.increment_low
                )
                stream.state = int.from_bytes(words[:16]), int.from_bytes(words[16:])

    def _lay_out(self, owner: Any) -> Struct:
        if isinstance(owner, Stream):
            self._streams.append((owner, owner := Pcg64()))
        start = len(self._formats)
        fields = {}
        for field in dataclasses.fields(owner):
            value, offset = getattr(owner, field.name), len(self._formats) - start
            value = value.item() if isinstance(value, np.generic) else value
            if field.type is Constant:
                fields[field.name] = Field(types.int64, 0, int(value))
            elif isinstance(value, bool | int | float):
                kind, code = _SCALARS[float if field.type in (float, "float") else type(value)]
                fields[field.name] = Field(kind, offset)
                self._formats.append(code)
                self._scalars.append((owner, field.name))
            elif isinstance(value, np.ndarray | memoryview | array):
                fields[field.name] = self._lay_out_array(np.asarray(value), offset)
            elif dataclasses.is_dataclass(value):
                fields[field.name] = Field(self._lay_out(value), offset)
        cls: type = type(owner)
        if strays := [
            n for n in getattr(owner, "__dict__", ()) if n not in fields and hasattr(cls, n)
        ]:
            raise TypeError(
                f"to set {cls.__name__}.{strays[0]} for compiled code, make it a dataclass field"
            )
        code, ours = _examine(cls)
        self._all_ours &= ours
        words = len(self._formats) - start
        return _struct(cls, tuple(fields.items()), words, code)

    def _lay_out_array(self, values: np.ndarray[Any, Any], offset: int) -> Field:
        if values.ndim not in (1, 2) or not values.flags.c_contiguous:
            raise ValueError("compiled code takes only contiguous arrays of one or two dimensions")
        span = _Span(values, values.ctypes.data, len(values))
        self._formats += "qq"
        self._scalars += [(span, "address"), (span, "length")]
        kind = _array_type(values.dtype, values.ndim, values.flags.writeable)
        return Field(kind, offset, values.shape[1] if values.ndim == 2 else None)


@dataclasses.dataclass(slots=True)
class _Span:
    owner: np.ndarray[Any, Any]  # Keeps the memory alive.
    address: int
    length: int


def _examine(cls: type) -> tuple[str, bool]:
    """Return a digest of a class's code and its globals, and whether all that code is ours."""
    members = tuple(
        (name, member)
        for base in cls.__mro__[:-1]
        for name, member in vars(base).items()
        if isinstance(member, FunctionType | int | float)
        and (name == "__getitem__" or name[:2] != "__")
    )
    code = _known_digest(members)
    if library_of(cls) == PACKAGE and code.libraries <= {PACKAGE}:
        return code.text, True
    return Digest(members).text, False  # A user's globals may have changed since.


_known_digest = functools.cache(Digest)


@functools.cache
def _array_type(dtype: np.dtype[Any], dimensions: int, writeable: bool) -> Any:
    return Plain(numba.from_dtype(dtype), dimensions, "C", readonly=not writeable)


@functools.cache
def _struct(cls: type, fields: tuple[tuple[str, Field], ...], words: int, code: str) -> Struct:
    layout = [(name, str(kind), offset, constant) for name, (kind, offset, constant) in fields]
    return Struct(cls, dict(fields), words, Digest((layout, code, _OWN_SOURCE)).text)


@functools.cache
def _compile(kind: Struct, *, cache: bool) -> Callable[[int, int], None]:
    @intrinsic
    def advance(_: Any, address: Any, steps: Any) -> Any:
        def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
            call_on_stack(context, builder, kind, *args)
            return context.get_dummy_value()

        return types.none(types.int64, types.int64), emit

    # numba files its cache under the function's name, which here digests all the code inside.
    entry = FunctionType(_entry.__code__, {"__name__": __name__, "_advance": advance})
    entry.__qualname__ = kind.name
    dispatcher = numba.njit(entry, nogil=True, **OPTIONS)
    if cache:
        with contextlib.suppress(RuntimeError):  # No folder is writable: compile in each process.
            dispatcher.enable_caching()
    run: Callable[[int, int], None] = dispatcher.compile((types.int64, types.int64))
    return run


_advance: Any = None


def _entry(address: int, steps: int) -> None:
    _advance(address, steps)
