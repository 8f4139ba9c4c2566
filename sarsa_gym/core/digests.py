"""Digests of data and of loaded code, so that a cached result is reused only for the same input."""

import functools
import hashlib
import sys
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import fields, is_dataclass
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

PACKAGE = "sarsa_gym"
_DEPTH = 24
_STABLE = sys.stdlib_module_names | {"gymnasium", "numpy", "numba", "llvmlite", "typing_extensions"}


def library_of(thing: Any) -> str:
    """Return the top-level package in which a class, a function or a module is defined."""
    name = thing.__name__ if isinstance(thing, ModuleType) else thing.__module__
    return str(name).partition(".")[0]


class Digest:
    """Reads `value`, and the code and globals that it refers to, alike in every process.

    Code in well-known libraries, and in those to `skip`, counts by its name alone.
    """

    def __init__(self, value: Any, skip: Collection[str] = ()) -> None:
        self._skip, self._seen = _STABLE | set(skip), dict[int, Any]()
        self.libraries: set[str] = set()  # Those whose code was read.
        total = hashlib.sha256()
        for fact in self._facts(value, _DEPTH):
            data = fact if isinstance(fact, bytes) else repr(fact).encode()
            total.update(len(data).to_bytes(8) + data)
        self.text = total.hexdigest()[:32]

    def _facts(self, value: Any, depth: int) -> Iterator[Any]:
        if isinstance(value, int | float | str | bytes | range | np.generic | Path | None):
            yield value
        elif isinstance(value, np.ndarray) and value.dtype != object:
            yield from (value.shape, value.tobytes())
        elif depth and (id(value) not in self._seen or isinstance(value, tuple)):
            self._seen[id(value)] = value
            parts = self._parts(value)
            yield type(value).__qualname__, len(parts)
            for part in parts:
                yield from self._facts(part, depth - 1)

    def _parts(self, value: Any) -> list[Any]:
        if isinstance(value, Mapping):
            return list(value.items())
        if isinstance(value, list | tuple | np.ndarray):
            return list(value)
        if isinstance(value, set | frozenset):
            return sorted(Digest(item, self._skip).text for item in value)
        if isinstance(value, CodeType):
            return [value.co_code, value.co_consts, value.co_names]
        if isinstance(value, functools.partial):
            return [value.func, value.args, value.keywords]
        if isinstance(value, property):
            return [value.fget]
        if isinstance(value, MethodType | staticmethod | classmethod):
            return [value.__func__, getattr(value, "__self__", None)]
        if isinstance(value, type | FunctionType):
            return self._code_parts(value)
        if is_dataclass(value):
            return [type(value), *(getattr(value, field.name, None) for field in fields(value))]
        if isinstance(value, ModuleType) or library_of(type(value)) == "numba":
            return []
        attributes = getattr(value, "__dict__", {}).items()
        # A wrapper's cached spec comes and goes with use.
        return [type(value), *((k, v) for k, v in attributes if k != "_cached_spec")]

    def _code_parts(self, value: Any) -> list[Any]:
        if (library := library_of(value)) in self._skip:
            return [value.__qualname__]
        self.libraries.add(library)
        if isinstance(value, type):
            members = vars(value).items()
            kept = [
                (k, v) for k, v in members if not k.startswith("__") or isinstance(v, FunctionType)
            ]
            return [value.__bases__, kept]
        names = list(_names(value.__code__))
        used = [value.__globals__.get(name) for name in names]
        for cell in value.__closure__ or ():
            with suppress(ValueError):  # The variable is not set yet.
                used.append(cell.cell_contents)
        modules = [m for m in used if isinstance(m, ModuleType) and library_of(m) not in self._skip]
        used += [vars(module).get(name) for module in modules for name in names]
        return [value.__code__, value.__defaults__, value.__kwdefaults__, used]


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
