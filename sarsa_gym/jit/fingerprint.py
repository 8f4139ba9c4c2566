"""Digests of loaded code, so that compiled code is reused only for the very same source."""

import functools
import hashlib
import sys
from collections.abc import Iterator
from types import CodeType, FunctionType
from typing import Any

from numba.extending import register_jitable

from sarsa_gym.jit.structs import OPTIONS, is_ours


def digest(value: object) -> str:
    """Return a short name for `value`'s repr."""
    return hashlib.sha256(repr(value).encode()).hexdigest()[:24]


def examine(cls: type) -> tuple[str, bool]:
    """Return a digest of `cls`'s code, and whether all of that code is this package's.

    Also lets numba compile the plain functions that the methods call.
    """
    members = tuple(
        (name, member)
        for base in cls.__mro__[:-1]
        for name, member in vars(base).items()
        if isinstance(member, FunctionType | int | float)
        and (name == "__getitem__" or not name.startswith("__"))
    )
    code, ours = _examine(members)
    return code, ours and is_ours(cls)


@functools.cache
def _examine(members: tuple[tuple[str, Any], ...]) -> tuple[str, bool]:
    seen: set[FunctionType] = set()
    facts = [(name, list(_facts(member, seen))) for name, member in members]
    return digest(facts), all(map(is_ours, seen))


def _facts(thing: Any, seen: set[FunctionType]) -> Iterator[object]:
    if isinstance(thing, CodeType):
        yield thing.co_code, thing.co_names
        for constant in thing.co_consts:
            yield from _facts(constant, seen)
    elif _is_helper(thing) and thing not in seen:
        seen.add(thing)
        yield from _facts(thing.__code__, seen)
        yield from _facts(thing.__defaults__, seen)
        for name in thing.__code__.co_names:
            used = thing.__globals__.get(name)
            if _is_helper(used):
                _make_callable(used)
            yield from _facts(used, seen)
    elif isinstance(thing, tuple):
        for item in thing:
            yield from _facts(item, seen)
    elif isinstance(thing, int | float | str | None):
        yield thing


def _is_helper(thing: object) -> bool:
    """Say whether `thing` is a Python function from outside the standard library."""
    library = str(getattr(thing, "__module__", "")).partition(".")[0]
    return isinstance(thing, FunctionType) and library not in sys.stdlib_module_names


@functools.cache
def _make_callable(function: FunctionType) -> None:
    register_jitable(forceinline=True, boundscheck=not is_ours(function), **OPTIONS)(function)
