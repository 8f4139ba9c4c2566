"""Graphs: a list of edges becomes a model."""

import re
from array import array
from collections.abc import Iterable
from itertools import compress
from typing import NamedTuple
from unicodedata import normalize

import numpy as np

from sarsa_gym.mdp.choices import Choices
from sarsa_gym.mdp.mdp import TabularMDP, check_size
from sarsa_gym.util.arrays import Bools, Floats, Ints

# Three outcomes typed as 0.333 each are thirds. The model gets them scaled to sum to 1.
_ROUNDING = 0.0011
IF_A_LOG = (
    "if this is a log of transitions, learn from it with agent.learn_from, "
    "or `sarsa-gym train --log FILE`"
)
_WHOLE = re.compile(r"([0-9]{1,9})(?:\.0+)?")


class Edge(NamedTuple):
    """One outcome of one action. With no `action`, the edge is an action by itself."""

    line: int
    state: str
    next_state: str
    reward: float
    action: str | None = None
    probability: float = 1.0
    done: bool | None = None  # None: it ends the episode if it enters a terminal state.


def graph_model(edges: Iterable[Edge], start: Iterable[str] | None = None) -> TabularMDP:
    """Return a graph's model. States and actions named by whole numbers keep them.

    A state is terminal if it has no edges, or only loops that pay nothing.
    """
    states: dict[str, int] = {}
    choices: dict[tuple[int, bool, str], int] = {}  # Each (state, is it named, name) is a choice.
    columns = lines, chosen, targets = array("q"), array("q"), array("q")
    rewards, chances, dones = array("d"), array("d"), array("b")
    for line, state, next_state, reward, action, probability, done in edges:
        source = states.setdefault(state, len(states))
        targets.append(states.setdefault(next_state, len(states)))
        key = (source, False, next_state) if action is None else (source, True, action)
        chosen.append(choices.setdefault(key, len(choices)))
        lines.append(line)
        rewards.append(reward)
        chances.append(probability)
        dones.append(-1 if done is None else done)
    if not choices:
        raise ValueError("there are no edges; add a row such as A,B,1")
    graph = _Graph(list(states), choices, *map(np.asarray, (*columns, rewards, chances, dones)))
    graph.check_repeats()
    graph.normalise()
    graph.check_not_a_log()
    first = graph.start_distribution(states, start)
    graph.check_spellings(first > 0)
    return graph.finish(first)


class _Graph(Choices):
    def __init__(
        self, names: list[str], choices: dict[tuple[int, bool, str], int], *columns: np.ndarray
    ) -> None:
        owners = np.fromiter((state for state, *_ in choices), np.int64, len(choices))
        super().__init__(names, [label for *_, label in choices], owners, *columns[1:-1])
        self.named = np.fromiter((named for _, named, _ in choices), bool, len(choices))
        self.lines, self.done, self.not_done = columns[0], columns[-1] == 1, columns[-1] == 0
        self.degrees = np.bincount(self.owners, minlength=len(names))
        check_size(len(names), int(self.degrees.max()))

    def check_repeats(self) -> None:
        # One action may reach one state in two different ways. A bare edge may not.
        named = self.named[self.chosen]
        keys = named & self.done, np.where(named, self.rewards, 0.0), self.targets, self.chosen
        order = np.lexsort(keys)
        same = np.logical_and.reduce([key[order[1:]] == key[order[:-1]] for key in keys])
        if same.any():
            position = np.flatnonzero(same)[order[1:][same].argmin()]
            earlier, edge = order[position : position + 2]
            raise ValueError(
                f"line {self.lines[edge]}: the edge from {self._owner(edge)!r} to "
                f"{self.names[self.targets[edge]]!r} repeats line {self.lines[earlier]}; "
                f"remove one, or give them different names in an action column{self._hint(edge)}"
            )

    def check_not_a_log(self) -> None:
        """A log that stops in mid-episode would make its last state terminal."""
        for edge in np.flatnonzero(self.not_done & (self.degrees == 0)[self.targets])[:1]:
            if hint := self._hint(edge):
                name = self.names[self.targets[edge]]
                raise ValueError(
                    f"line {self.lines[edge]}: done is false, but {name!r} has no edges; "
                    f"add some, or make done true{hint}"
                )

    def check_spellings(self, starts: Bools) -> None:
        """A misspelt name silently makes a new state: one with no way out, or with no way in."""
        from_others = self.targets[self.targets != self.owners[self.chosen]]
        entered = starts | (np.bincount(from_others, minlength=len(starts)) > 0)
        suspect = ~entered | (self.degrees == 0)
        spellings: dict[str, int] = {}
        for state, name in enumerate(self.names):
            plain = (
                " ".join(normalize("NFKC", name).casefold().split()).removesuffix(".0").rstrip(".")
            )
            other = spellings.setdefault(plain, state)
            if other != state and (suspect[state] or suspect[other]):
                edge = ((self.targets == state) | (self.owners[self.chosen] == state)).argmax()
                raise ValueError(
                    f"line {self.lines[edge]}: {name!r} looks like another spelling of "
                    f"{self.names[other]!r}; spell them alike, or rename one if they are two states"
                )

    def normalise(self) -> None:
        totals = np.bincount(self.chosen, self.chances)[self.chosen]
        if (wrong := abs(totals - 1) > _ROUNDING).any():
            edge = wrong.argmax()
            choice = self.chosen[edge]
            remedy = (
                "give each of its outcomes a probability, such as 0.25 or 1/3"
                if self.named[choice]
                else "give the outcomes of one action the same name in an action column"
            )
            raise ValueError(
                f"line {self.lines[edge]}: the probabilities of state {self._owner(edge)!r}, "
                f"action {self.labels[choice]!r} sum to {totals[edge]:.6g}, not 1; {remedy}"
                + self._hint(edge)
            )
        self.chances = self.chances / np.where(abs(totals - 1) < 1e-12, 1.0, totals)

    def start_distribution(self, states: dict[str, int], start: Iterable[str] | None) -> Floats:
        weights = np.zeros(len(states))
        for name in self.names[:1] if start is None else start:
            if name not in states:
                raise ValueError(f"start {name!r} is not a state; the first is {self.names[0]!r}")
            if not self.degrees[states[name]]:
                raise ValueError(f"start {name!r} has no edges, so it is terminal; choose another")
            weights[states[name]] = 1.0
        if not weights.any():
            raise ValueError("start is empty; name one or more states")
        return np.asarray(weights / weights.sum())

    def finish(self, start: Floats) -> TabularMDP:
        actions = np.full(len(self.labels), -1)
        actions[self.named] = _wholes(compress(self.labels, self.named))
        sources, ends = self.owners[self.chosen], np.ones(len(self.names), bool)
        goes_on = ((sources != self.targets) | (self.rewards != 0)) & (self.chances > 0)
        ends[sources[goes_on]] = False
        return self.model(start, _wholes(self.names), actions, ends[self.targets] | self.done)

    def _hint(self, edge: int | np.integer) -> str:
        return f"; {IF_A_LOG}" if self.named[self.chosen[edge]] and self.chances.min() == 1 else ""

    def _owner(self, edge: int | np.integer) -> str:
        return str(self.names[self.owners[self.chosen[edge]]])


def _wholes(names: Iterable[str]) -> Ints:
    return np.array([int(n[1]) if n else -1 for n in map(_WHOLE.fullmatch, names)], np.int64)
