"""Graphs: a list of edges becomes a model."""

from array import array
from collections.abc import Iterable
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np

from sarsa_gym.core.protocol import Ints
from sarsa_gym.models.layouts import GraphLayout
from sarsa_gym.models.mdp import TabularMDP, check_size

# Three outcomes typed as 0.333 each are thirds. The model gets them scaled to sum to 1.
_ROUNDING = 0.0011


class Edge(NamedTuple):
    """One outcome of one action. With no `action`, the edge is an action by itself."""

    line: int
    state: str
    next_state: str
    reward: float
    action: str | None = None
    probability: float = 1.0


def graph_model(edges: Iterable[Edge], start: Iterable[str] | None = None) -> TabularMDP:
    """Return a graph's model. States, and each state's actions, are numbered as they appear.

    A state with no edges is terminal. A masked action acts as its state's first edge.
    """
    states: dict[str, int] = {}
    choices: dict[tuple[int, bool, str], int] = {}  # Each (state, is it named, name) is a choice.
    columns = lines, chosen, targets = array("q"), array("q"), array("q")
    rewards, chances = array("d"), array("d")
    for line, state, next_state, reward, action, probability in edges:
        source = states.setdefault(state, len(states))
        targets.append(states.setdefault(next_state, len(states)))
        key = (source, False, next_state) if action is None else (source, True, action)
        chosen.append(choices.setdefault(key, len(choices)))
        lines.append(line)
        rewards.append(reward)
        chances.append(probability)
    if not choices:
        raise ValueError("there are no edges; add a row such as A,B,1")
    graph = _Graph(list(states), choices, *map(np.asarray, (*columns, rewards, chances)))
    graph.check_repeats()
    graph.normalise()
    first = graph.start_distribution(states, start)
    graph.check_spellings(first > 0)
    return graph.model(first)


class _Graph:
    def __init__(
        self, names: list[str], choices: dict[tuple[int, bool, str], int], *columns: Any
    ) -> None:
        self.names, self.labels = names, [label for *_, label in choices]
        self.named = np.fromiter((named for _, named, _ in choices), bool, len(choices))
        self.owners = np.fromiter((state for state, *_ in choices), np.int64, len(choices))
        self.lines, self.chosen, self.targets, self.rewards, self.chances = columns
        self.degrees = np.bincount(self.owners, minlength=len(names))
        check_size(len(names), int(self.degrees.max()))

    def check_repeats(self) -> None:
        # One action may reach one state with two different rewards. A bare edge may not.
        keys = np.where(self.named[self.chosen], self.rewards, 0.0), self.targets, self.chosen
        order = np.lexsort(keys)
        same = np.logical_and.reduce([key[order[1:]] == key[order[:-1]] for key in keys])
        if same.any():
            position = np.flatnonzero(same)[order[1:][same].argmin()]
            earlier, edge = order[position : position + 2]
            raise ValueError(
                f"line {self.lines[edge]}: the edge from {self._owner(edge)!r} to "
                f"{self.names[self.targets[edge]]!r} repeats line {self.lines[earlier]}; "
                "remove one, or give them different names in an action column"
            )

    def check_spellings(self, starts: Any) -> None:
        """A misspelt name silently makes a new state: one with no way out, or with no way in."""
        entered = starts | (np.bincount(self.targets, minlength=len(starts)) > 0)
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
            )
        self.chances = self.chances / np.where(abs(totals - 1) < 1e-12, 1.0, totals)

    def start_distribution(self, states: dict[str, int], start: Iterable[str] | None) -> Any:
        weights = np.zeros(len(states))
        for name in self.names[:1] if start is None else start:
            if name not in states:
                raise ValueError(f"start {name!r} is not a state; the first is {self.names[0]!r}")
            if not self.degrees[states[name]]:
                raise ValueError(f"start {name!r} has no edges, so it is terminal; choose another")
            weights[states[name]] = 1.0
        if not weights.any():
            raise ValueError("start is empty; name one or more states")
        return weights / weights.sum()

    def model(self, start: Any) -> TabularMDP:
        # Each terminal state gets one choice of its own, which stays put, pays 0 and ends.
        ends = np.flatnonzero(self.degrees == 0)
        owners = np.concatenate([self.owners, ends])
        chosen = np.concatenate([self.chosen, len(self.owners) + np.arange(len(ends))])
        by_state, by_choice = np.argsort(owners, kind="stable"), np.argsort(chosen, kind="stable")
        sizes = np.bincount(chosen)

        slots = np.arange(self.degrees.max(), dtype=np.int32)
        masks = slots < self.degrees[:, None]
        choice_of_pair = by_state[_firsts(np.bincount(owners))[:-1, None] + slots * masks].ravel()
        counts = sizes.astype(np.int32)[choice_of_pair]
        check_size(0, 0, int(counts.sum(dtype=np.int64)))
        offsets = _firsts(counts)
        edges = np.repeat(_firsts(sizes)[choice_of_pair] - offsets[:-1], counts)
        edges += np.arange(len(edges), dtype=np.int32)

        def spread(values: Any, at_ends: Any) -> Any:
            return np.concatenate([values, np.broadcast_to(at_ends, len(ends))])[by_choice][edges]

        next_states = spread(self.targets.astype(np.uint32), ends.astype(np.uint32))
        labels = tuple(self.labels[choice] for choice in np.argsort(self.owners, kind="stable"))
        return TabularMDP(
            n_actions=len(slots),
            offsets=offsets,
            probabilities=spread(self.chances, 1.0),
            next_states=next_states,
            rewards=spread(self.rewards, 0.0),
            terminated=(self.degrees == 0)[next_states],
            start=start,
            masks=masks,
            layout=GraphLayout(tuple(self.names), labels, tuple(_firsts(self.degrees).tolist())),
        )

    def _owner(self, edge: Any) -> str:
        return self.names[int(self.owners[self.chosen[edge]])]


def _firsts(counts: Ints) -> Ints:
    firsts = np.zeros(len(counts) + 1, np.int32)
    np.cumsum(counts, out=firsts[1:])
    return firsts
