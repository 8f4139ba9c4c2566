"""Values over states that are whole numbers: a line for one, and a heat map for two or more."""

import numbers
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import gymnasium as gym
import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from sarsa_gym.agent.agent import Agent
from sarsa_gym.algorithms.prediction.agent import PredictingAgent
from sarsa_gym.experiments.evaluation.exact import ExactEvaluator
from sarsa_gym.mdp.layouts import GridLayout
from sarsa_gym.plots import style
from sarsa_gym.plots.reading import (
    Drawable,
    Kind,
    Reading,
    Task,
    evaluator_of,
    read,
    split,
    task_of,
)
from sarsa_gym.util import checks
from sarsa_gym.util.arrays import Floats, plain
from sarsa_gym.util.wrappers import Member
from sarsa_gym.viz.names import BLACKJACK, TAXI, Names, taxi_parts

SIZE = 7.5, 5.5
_WIDEST_MARKED, _MOST_MARKERS = 40, 3
_NOTHING_YET = "the agent has not learned from any observation; call learn first"
_POINTERS = {"up": "^", "down": "v", "left": "<", "right": ">"}
_POINTERS |= {"north": "^", "south": "v", "west": "<", "east": ">"}
_PARTS = {
    BLACKJACK: ("your sum", "the dealer's card", "usable ace"),
    TAXI: ("row", "column", "passenger", "destination"),
}


@dataclass(frozen=True, eq=False)
class Lattice:
    """Each state's numbers, with its value and the name of its action where those are known."""

    points: Floats
    v: Floats | None
    actions: list[object] | None
    parts: Sequence[str] = ()  # What the numbers are called.
    other_actions: Collection[object] = ()  # Of pictures whose markers must mean the same.

    def part(self, dim: int) -> str:
        """Return the name of one of the numbers."""
        return self.parts[dim] if self.parts else f"state [{dim}]"


def lattice_of(values: Drawable, env: Task, kind: Kind) -> Lattice:
    """Return the states that an agent has learned from, or else all that a task has."""
    env = task_of(values, env)
    names = Names.of(env) if isinstance(env, gym.Env) else Names()
    v: Floats | None
    actions: list[object] | None = None
    if isinstance(values, PredictingAgent) and values.has_table:
        if not (seen := values.visits > 0).any():
            raise ValueError(_NOTHING_YET)
        states, v = list(map(plain, compress(values.observations, seen))), values.v[seen]
    elif isinstance(values, Agent) and values.has_table:
        if not (rows := values.policy(env if isinstance(env, gym.Env) else None).rows()):
            raise ValueError(_NOTHING_YET)
        states, v = [row["observation"] for row in rows], np.array([row["value"] for row in rows])
        actions = [row.get("action_name", row["action"]) for row in rows]
    elif evaluator := evaluator_of(env):
        return of_reading(read(values, evaluator, kind), evaluator, names)
    else:
        states, table, n_actions = _listed(values, env)
        q, v, chosen = split(table, n_actions, "values" if isinstance(values, Agent) else kind)
        v, chosen = (v, chosen) if q is None else (q.max(axis=1), q.argmax(axis=1))
        actions = None if chosen is None else list(map(names.action, states, chosen.tolist()))
    return _lattice(states, v, actions, names)


def of_reading(reading: Reading, evaluator: ExactEvaluator, names: Names) -> Lattice:
    """Return all the states of a known model in which some episode acts."""
    live, policy = np.flatnonzero(evaluator.counted), reading.policy
    names = names if names.stock else Names.of_layout(evaluator.mdp.layout)
    states = list(map(evaluator.observation, live.tolist()))
    actions = None if policy is None else list(map(names.action, states, policy[live].tolist()))
    return _lattice(states, None if reading.v is None else reading.v[live], actions, names)


def _lattice(
    states: list[Member], v: Floats | None, actions: list[object] | None, names: Names
) -> Lattice:
    actions = actions and [a if isinstance(a, numbers.Real) else str(a) for a in actions]
    is_grid = isinstance(names.layout, GridLayout)
    parts = _PARTS.get(names.stock or "", _PARTS[TAXI][:2] if is_grid else ())
    fields = getattr(names.state(states[0]), "_fields", ())
    return Lattice(_points(states, names), v, actions, parts or fields)


def _listed(values: Drawable, env: Any) -> tuple[list[Member], np.ndarray, int]:
    """Return the observations of an env with no model, what `values` says of them, and actions."""
    space: Any = env.observation_space
    n_actions = int(getattr(env.action_space, "n", 0))
    if isinstance(values, Mapping):
        return list(map(plain, values)), np.array(list(values.values())), n_actions
    has_parts = isinstance(env.observation_space, gym.spaces.Tuple | gym.spaces.MultiDiscrete)
    parts = list(space) if has_parts else []
    if not all(isinstance(part, gym.spaces.Discrete) for part in parts or [space]):
        raise ValueError("this env's states cannot be listed; pass a dict, or use plots.surface")
    sizes, firsts = np.array([(part.n, part.start) for part in parts or [space]]).T
    points = (np.indices(sizes).reshape(len(sizes), -1).T + firsts).tolist()
    states = [tuple(point) if parts else point[0] for point in points]
    if isinstance(values, Agent):
        ask = values.value if isinstance(values, PredictingAgent) else values.q_values
        return states, np.array(list(map(ask, states))), n_actions
    table = np.array(list(map(values, states)) if callable(values) else values)
    if table.shape[: len(sizes)] == tuple(sizes):
        table = table.reshape(len(states), *table.shape[len(sizes) :])
    if table.shape[:1] != (len(states),):
        raise ValueError(f"expected an entry for each of {len(states)} states, got {table.shape}")
    return states, table, n_actions


def _points(states: list[Member], names: Names) -> Floats:
    """Return the numbers in the states' names or, if they are not all alike, their places."""
    if names.stock == TAXI:
        return np.array(list(map(taxi_parts, states)), float)
    if isinstance(names.layout, GridLayout):
        return np.column_stack(np.divmod(states, names.layout.shape[1])).astype(float)
    for candidates in map(names.state, states), states:
        try:
            return np.array([_flat(plain(state)) for state in candidates], float)
        except (ValueError, TypeError):
            continue
    return np.arange(len(states), dtype=float)[:, None]


def _flat(state: Member) -> list[Member]:
    parts = tuple(state.values()) if isinstance(state, dict) else state
    return [n for part in parts for n in _flat(part)] if isinstance(parts, tuple) else [state]


def draw_any(
    lattice: Lattice,
    ax: Axes | None,
    dims: Sequence[int] | None = None,
    at: Mapping[int, float] | None = None,
) -> Axes:
    """Draw a line for states of one number, and a heat map for others."""
    return draw_line(lattice, ax) if lattice.points.shape[1] == 1 else draw(lattice, ax, dims, at)


def draw_line(lattice: Lattice, ax: Axes | None) -> Axes:
    """Draw the value against the state and, if actions are amounts, the action beside it."""
    ax, order = style.axes(ax), lattice.points[:, 0].argsort()
    x, actions, entries = lattice.points[order, 0], lattice.actions or [], []
    if lattice.v is not None:
        entries.append(
            (ax.plot(x, lattice.v[order], **style.line(0, marked=len(x) < 40))[0], "value")
        )
        ax.set_ylabel("Value")
    if actions and (lattice.v is None or all(isinstance(a, numbers.Real) for a in actions)):
        side = ax if lattice.v is None else ax.twinx()
        y = [a if isinstance(a, numbers.Real) else style.tick(str(a)) for a in actions]
        look = style.line(1) | {"linestyle": "none", "marker": "."}
        entries.append((side.plot(x, np.array(y)[order], **look)[0], "action"))
        side.set_ylabel("Action")
    ax.set(xlabel="State", title=style.title(lattice.v is not None, len(entries) > 1))
    ax.grid(alpha=0.3)
    style.legend(
        ax, entries, loc="upper center", bbox_to_anchor=(0.5, -0.12), ncols=2, frameon=False
    )
    return ax


def draw(
    lattice: Lattice,
    ax: Axes | None,
    dims: Sequence[int] | None = None,
    at: Mapping[int, float] | None = None,
) -> Axes:
    """Draw two of the numbers as a heat map, with the others held `at` values or the commonest."""
    points = lattice.points
    if dims is None:
        dims = (1, 0) if lattice.parts in (*_PARTS.values(), _PARTS[TAXI][:2]) else (0, 1)
    across, up = checked_dims(dims, points.shape[1])
    others = [dim for dim in range(points.shape[1]) if dim not in (across, up)]
    shown = np.ones(len(points), bool)
    for dim, value in checked_at(at, points.shape[1], (across, up)).items():
        shown &= points[:, dim] == value
    if not shown.any():
        raise ValueError(f"no state has the numbers {at}; change at")
    held = Counter(map(tuple, points[shown][:, others].tolist())).most_common(1)[0][0]
    shown = np.flatnonzero((points[:, others] == held).all(axis=1))
    x, y = points[shown][:, [across, up]].T
    (xs, columns), (ys, rows) = (np.unique(each, return_inverse=True) for each in (x, y))
    ax, edges = style.axes(ax, SIZE), [_edges(xs), _edges(ys)]
    if lattice.v is not None:
        cells = np.full((len(ys), len(xs)), np.nan)
        cells[rows, columns] = lattice.v[shown]
        style.colour_bar(ax, ax.pcolormesh(*edges, cells, rasterized=True))
    ax.set(xlim=edges[0][[0, -1]], ylim=edges[1][[-1, 0] if lattice.part(up) == "row" else [0, -1]])
    widest = max(len(xs), len(ys))
    if marked := lattice.actions is not None and (widest <= _WIDEST_MARKED or lattice.v is None):
        assert lattice.actions
        every = {*lattice.actions, *lattice.other_actions}
        mark(ax, x, y, [lattice.actions[n] for n in shown], min(11, 150 / widest), every)
    where = ", ".join(f"{lattice.part(d)} = {n:g}" for d, n in zip(others, held, strict=True))
    title = style.title(lattice.v is not None, marked) + f"\nat {where[:70]}" * bool(where)
    ax.set(xlabel=lattice.part(across).capitalize(), ylabel=lattice.part(up).capitalize())
    ax.set_title(title)
    for axis, ticks in (ax.xaxis, xs), (ax.yaxis, ys):
        axis.set_major_locator(MaxNLocator(integer=not (ticks % 1).any(), min_n_ticks=1))
    return ax


def mark(
    ax: Axes,
    x: Floats,
    y: Floats,
    actions: Sequence[Member],
    size: float,
    every: Collection[Member],
) -> None:
    """Show each point's action, by its number if `every` has many, or else by a marker."""
    amounts = all(isinstance(action, numbers.Real) for action in actions)
    kinds, entries = sorted(set(every), key=None if amounts else str), []
    if amounts and len(kinds) > _MOST_MARKERS and len(x) <= _WIDEST_MARKED**2:
        for left, low, action in zip(x, y, actions, strict=True):
            ax.text(left, low, f"{action:g}", size=size, **style.WHITE_TEXT)
        return
    for number, kind in enumerate(kinds):
        here = np.array([action == kind for action in actions])
        look = style.line(number) | {"linestyle": "none"}
        look["marker"] = _POINTERS.get(str(kind).removeprefix("push "), "osDPX*p"[number % 7])
        (dots,) = ax.plot(x[here], y[here], **look, mec="white", mew=0.8, ms=size)
        entries.append((dots, f"action {kind}" if amounts else str(kind)))
    place = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.11), "ncols": 4, "frameon": False}
    style.legend(ax, entries, **place)


def checked_dims(dims: Sequence[int], count: int) -> tuple[int, int]:
    """Return the dimensions along x and y."""
    if count < 2:
        raise ValueError("a heat map needs states of two numbers or more; use plots.values")
    if np.shape(dims) != (2,) or dims[0] == dims[1]:
        raise ValueError(f"dims must be two different dimensions, such as (0, 1); got {dims!r}")
    across, up = (checks.integer("each of dims", dim, 0, count - 1) for dim in dims)
    return across, up


def checked_at(
    at: Mapping[int, float] | None, count: int, drawn: tuple[int, int]
) -> dict[int, float]:
    """Return the values at which dimensions that are not drawn are held."""
    if not isinstance(at := {} if at is None else at, Mapping):
        raise TypeError(f"at must map dimensions to values, as in {{2: 0.1}}; got {at!r}")
    for dim in at:
        if checks.integer("each key of at", dim, 0, count - 1) in drawn:
            raise ValueError(f"dimension {dim} is drawn, so it cannot be held; remove it from at")
    return {int(dim): checks.number(f"at[{dim}]", _one_if_true(n)) for dim, n in at.items()}


def _one_if_true(value: object) -> object:
    return int(value) if isinstance(value, bool) else value


def _edges(centres: Floats) -> Floats:
    halves = np.diff(centres) / 2 if len(centres) > 1 else np.array([0.5])
    inner = centres[:-1] + halves[: len(centres) - 1]
    return np.concatenate([[centres[0] - halves[0]], inner, [centres[-1] + halves[-1]]])
