"""Translates between the names in a log and the numbers that an agent has for them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from sarsa_gym.logs import cells
from sarsa_gym.util import checks
from sarsa_gym.util.arrays import plain

NOTE = "log_names"  # The key of an agent's notes under which its LogNames are saved.


class Vocabulary:
    """The names of some numbered things. With no names, each thing stands for itself."""

    def __init__(self, kind: str, names: Sequence[object] = ()) -> None:
        self.kind, self.names = kind, names

    def find(self, name: object) -> int | None:
        """Return a name's number. Failing its own spelling, 7, "7" and "007" are alike."""
        for numbers, form in zip(self._numbers, _FORMS, strict=True):
            if (number := numbers.get(cells.key(form(name)))) is not None:
                return number
        return None

    def number(self, name: object) -> object:
        """Return what the agent calls one thing."""
        if not self.names:
            return name
        if (number := self.find(name)) is None:
            known = [str(each) for each in self.names if each != ""]
            hint = checks.suggestion(name, known if len(known) < 20 else ())
            hint = hint.removesuffix("choose from ") or "it knows only those of its first log"
            raise ValueError(f"the agent has no {self.kind} {cells.shown(name)}; {hint}")
        return number

    def numbers(self, given: Any) -> object:
        """Return what the agent calls one thing, or each of a batch."""
        single = isinstance(given, str | Mapping) or not isinstance(given, Iterable)
        if not self.names or single or getattr(given, "ndim", 1) == 0:
            return self.number(given)
        if self.find(given) is not None or self._is_like_a_name(given):
            return self.number(given)
        return np.array(list(map(self.number, given)), np.int64)

    def name(self, numbers: Any) -> Any:
        """Invert `numbers`."""
        if not self.names:
            return numbers
        return self._array[numbers] if np.ndim(numbers) else self.names[numbers]

    def _is_like_a_name(self, given: Any) -> bool:
        return isinstance(self.names[-1], tuple) and all(map(np.isscalar, given))

    @cached_property
    def _numbers(self) -> list[dict[Any, int]]:
        named = [(number, name) for number, name in enumerate(self.names) if name != ""][::-1]
        return [{cells.key(form(name)): number for number, name in named} for form in _FORMS]

    @cached_property
    def _array(self) -> Any:
        names = cells.compact(list(self.names))
        return names if isinstance(names, np.ndarray) else np.fromiter(names, object)


def _loosely(name: object) -> object:
    value = cells.label(name)
    value = cells.parse(value) if isinstance(value, str) else value
    return float(np.float32(value)) if isinstance(value, float) else value


def _exactly(name: object) -> object:
    return name if isinstance(name, str) else cells.label(name)


_FORMS: tuple[Callable[[object], object], ...] = _exactly, cells.label, _loosely


class LogNames:
    """An agent's states and actions, as the log that it was made from has them."""

    def __init__(self, states: Sequence[object] = (), actions: Sequence[object] = ()) -> None:
        self.states = Vocabulary("state", plain(states))
        self.actions = Vocabulary("action", plain(actions))

    def to_data(self) -> dict[str, list[object]]:
        """Return the arguments that make it again."""
        return {"states": list(self.states.names), "actions": list(self.actions.names)}
