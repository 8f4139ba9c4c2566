"""Graphs: a list of edges becomes a model."""

import re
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
_WHOLE = re.compile(r"([0-9]{1,9})(?:\.0+)?")


class Edge(NamedTuple):
    """One outcome of one action. With no `action`, the edge is an action by itself."""

    line: int
    state: str
    next_state: str
    reward: float
    action: str | None = None
    probability: float = 1.0


def graph_model(edges: Iterable[Edge], start: Iterable[str] | None = None) -> TabularMDP:
    """Return a graph's model. States, and each state's actions, are numbered by `_numbers`.

    A state is terminal if it has no edges, or only loops that pay nothing. A masked action acts
    as its state's first legal one.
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
        count, widest = len(self.names), int(self.degrees.max())
        numbers = _numbers(_wholes(self.names), np.zeros(count, int), 2 * count + 10)
        asked = np.full(len(self.labels), -1)
        asked[self.named] = _wholes(np.array(self.labels, object)[self.named])
        slots = _numbers(asked, self.owners, 2 * min(len(np.unique(asked)), widest + 50) + 10)
        owners, targets = numbers[self.owners], numbers[self.targets]
        shape = int(numbers.max()) + 1, int(slots.max()) + 1
        check_size(*shape)
        masks = np.zeros(shape, bool)
        masks[owners, slots] = True
        ends = np.ones(shape[0], bool)
        sources = owners[self.chosen]
        ends[sources[((sources != targets) | (self.rewards != 0)) & (self.chances > 0)]] = False

        # Each state with no edges gets one choice of its own, which stays put and pays 0.
        bare = np.flatnonzero(~masks.any(axis=1))
        choices = np.zeros(shape, np.int32)
        choices[owners, slots] = np.arange(len(slots))
        choices[bare, 0] = len(slots) + np.arange(len(bare))
        choices = np.where(masks, choices, choices[np.arange(shape[0]), masks.argmax(axis=1), None])
        chosen = np.concatenate([self.chosen, choices[bare, 0]])
        by_choice, sizes = np.argsort(chosen, kind="stable"), np.bincount(chosen)
        counts = sizes.astype(np.int32)[choices.ravel()]
        check_size(0, 0, int(counts.sum(dtype=np.int64)))
        offsets = _firsts(counts)
        edges = np.repeat(_firsts(sizes)[choices.ravel()] - offsets[:-1], counts)
        edges += np.arange(len(edges), dtype=np.int32)

        def spread(values: Any, if_bare: Any) -> Any:
            return np.concatenate([values, np.broadcast_to(if_bare, len(bare))])[by_choice][edges]

        next_states = spread(targets.astype(np.uint32), bare.astype(np.uint32))
        widths = np.zeros(shape[0], int)
        np.maximum.at(widths, owners, slots + 1)
        first_edge = _firsts(widths)
        layout = GraphLayout(
            _placed(self.names, numbers),
            _placed(self.labels, first_edge[owners] + slots),
            tuple(first_edge.tolist()),
            bool((numbers != np.arange(count)).any() or (slots != _ranks(self.owners)).any()),
        )
        return TabularMDP(
            n_actions=shape[1],
            offsets=offsets,
            probabilities=spread(self.chances, 1.0),
            next_states=next_states,
            rewards=spread(self.rewards, 0.0),
            terminated=ends[next_states],
            start=np.bincount(numbers, start).astype(float),
            masks=masks,
            layout=layout,
        )

    def _owner(self, edge: Any) -> str:
        return self.names[int(self.owners[self.chosen[edge]])]


def _wholes(names: Iterable[str]) -> Ints:
    return np.array([int(n[1]) if n else -1 for n in map(_WHOLE.fullmatch, names)], np.int64)


def _numbers(asked: Ints, groups: Ints, room: int) -> Ints:
    """Number the members of each group. Those that ask for no number (-1) take the free ones.

    If some number is past `room`, as postcodes are, gaps are closed. Even so, the name k either
    has the number k, or is too large to be an index at all.
    """
    sizes = np.bincount(groups)
    width = int(max(sizes.max(), asked.max() + 1 if asked.max() < room else 0))
    check_size(len(sizes), width)
    kept = np.flatnonzero((asked >= 0) & (asked < width))
    kept = kept[np.unique(groups[kept] * width + asked[kept], return_index=True)[1]]  # 1 and 01.
    free, rest = np.ones((len(sizes), width), bool), np.ones(len(asked), bool)
    free[groups[kept], asked[kept]] = rest[kept] = False
    places = _firsts(free.sum(axis=1))[groups[rest]] + _ranks(groups[rest])
    numbers = asked.copy()
    numbers[rest] = np.flatnonzero(free)[places] % width
    return numbers


def _ranks(groups: Ints) -> Ints:
    """Return how many earlier members each one's group has."""
    places = np.argsort(np.argsort(groups, kind="stable"))
    return np.asarray(places - _firsts(np.bincount(groups))[groups])


def _placed(names: list[str], places: Ints) -> tuple[str, ...]:
    placed = np.full(places.max() + 1, "", object)
    placed[places] = names
    return tuple(placed)


def _firsts(counts: Ints) -> Ints:
    firsts = np.zeros(len(counts) + 1, np.int32)
    np.cumsum(counts, out=firsts[1:])
    return firsts
