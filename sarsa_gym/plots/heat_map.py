"""A grid's values, policy and greedy paths."""

import reprlib
from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba
from matplotlib.ticker import MaxNLocator

from sarsa_gym.mdp.layouts import GridLayout
from sarsa_gym.mdp.mdp import TabularMDP
from sarsa_gym.plots import lattice, style
from sarsa_gym.plots.reading import (
    Drawable,
    Kind,
    Reading,
    Task,
    evaluator_of,
    is_continuous,
    model_of,
    read,
    task_of,
)
from sarsa_gym.util.arrays import Bools, Floats
from sarsa_gym.viz.sketch import PALETTE

_MOST_ARROWS = 2_500
_WIDEST_NUMBERED = 16
_CELL_NAMES = {"G": "goal", "H": "hole", "C": "cliff", "#": "wall"}
_DEAD_END = "#7A2E2E"
_GREYS = {"G": "#FFFFFF", "H": "#BBBBBB", "C": "#BBBBBB", "#": "#333333"}


def grid(values: Drawable, env: Task = None, ax: Axes | None = None, *, kind: Kind = None) -> Axes:
    """Draw a grid's state values as a heat map, with the greedy policy as arrows and a path.

    Args:
        values: An agent, a result of the solver, an array with each state's Q values, value or
            action, or a function or a dict that gives those.
        env: By default, the agent's own. It can be any task whose states are pairs of numbers.
        ax: Where to draw.
        kind: Whether one number for each state means "values" or "actions". Integers are taken as
            actions, and floats as values. Floats that could be actions need it said.
    """
    evaluator = evaluator_of(task_of(values, env))
    if is_continuous(values, env):
        raise ValueError("this agent has features, and its task is no known grid; use plots.values")
    if not evaluator or not isinstance(evaluator.mdp.layout, GridLayout):
        return lattice.draw(lattice.lattice_of(values, env, kind), ax)
    reading = read(values, evaluator, kind)
    draw(ax := style.axes(ax, figure_size(reading.mdp)), reading)
    return ax


def paths(players: Mapping[str, Drawable], env: Task = None, ax: Axes | None = None) -> Axes:
    """Draw several greedy paths on one grid. `players` maps labels to whatever `grid` takes.

    A path needs its start, and each of its steps, to have a chance of over one half.
    """
    if not isinstance(players, Mapping) or not players:
        raise TypeError(
            f'paths takes labelled agents, as in {{"SARSA": agent}}; got {reprlib.repr(players)}'
        )
    mdp = model_of(next(iter(players.values())), env)
    layout, entries = _layout(mdp), []
    routes = {str(label): read(player, mdp).path() for label, player in players.items()}
    if missing := [label for label, route in routes.items() if not route]:
        raise ValueError(
            f"{missing[0]!r} has no one path, as its start or steps are random, "
            "or it has no actions; use plots.grid"
        )
    ax = style.axes(ax, figure_size(mdp))
    _draw_map(ax, layout, floor="#F7F7F7")
    for number, (label, route) in enumerate(routes.items()):
        aside = 0.4 * ((number + 0.5) / len(routes) - 0.5)  # So that shared stretches all show.
        rows, columns = np.array(np.divmod(route, layout.shape[1])) + aside
        (line,) = ax.plot(columns, rows, linewidth=2.5, **style.line(number))
        note = "loops" if route[-1] in route[:-1] else f"{len(route) - 1} steps"
        entries.append((line, f"{label} ({note})"))
    above = 0.5, 1.14 if layout.wind else 1
    style.legend(ax, entries, loc="lower center", bbox_to_anchor=above, ncols=3, frameon=False)
    return ax


def figure_size(mdp: TabularMDP) -> tuple[float, float]:
    """Return a size in inches that suits a grid's shape."""
    height, width = _layout(mdp).shape
    return 7, min(6, 1.3 + 5.6 * height / width)


def draw(ax: Axes, reading: Reading, *, final: bool = True) -> None:
    """Draw a reading. One that is not `final` has no path while that rests on a state's ties."""
    mdp, layout = reading.mdp, _layout(reading.mdp)
    numbered = reading.v is not None and max(layout.shape) <= _WIDEST_NUMBERED
    if reading.v is not None:
        v = np.where(mdp.live, reading.v, np.nan).reshape(layout.shape)
        style.colour_bar(ax, ax.imshow(v, "viridis", interpolation="nearest"))
        if (dead_ends := v == -np.inf).any():  # Left blank, they would look like goals.
            ax.imshow(dead_ends[..., None] * np.array(to_rgba(_DEAD_END)), interpolation="nearest")
    _draw_map(ax, layout, floor="none")
    route = reading.path()
    if not final and reading.best[route[:-1]].all(axis=1).any():
        route = []
    if route:
        rows, columns = np.divmod(route, layout.shape[1])
        width = np.clip(50 / max(layout.shape), 1, 5)
        ax.plot(columns, rows, color=PALETTE[3], linewidth=width, zorder=1.5)
    if reading.policy is not None and mdp.n_states <= _MOST_ARROWS:
        states, actions = np.nonzero(reading.best & mdp.live[:, None])
        rows, columns = np.divmod(states, layout.shape[1])
        down, right = np.array(layout.moves)[actions].T
        tied = reading.best.sum(axis=1)[states] > 1  # Those fan out from the middle.
        length = np.where(tied, 0.27, 0.42 if numbered else 0.55) / np.hypot(down, right)
        back = np.where(tied, 0, length / 2)
        ax.quiver(
            columns - right * back, rows - down * back - 0.06 * numbered * tied, right * length,
            down * length, angles="xy", scale_units="xy", scale=1, units="xy", width=0.06,
            headwidth=3.2, headlength=2.6, headaxislength=2.4, color="white", edgecolor="black",
            linewidth=0.6, zorder=2,
        )  # fmt: skip
    if numbered:
        below = 0 if reading.policy is None else 0.36
        _write_values(ax, v, mdp.live.reshape(layout.shape), below)
    title = style.title(reading.v is not None, reading.policy is not None)
    ax.set_title(title + ", with its path" * bool(route))


def _layout(mdp: TabularMDP) -> GridLayout:
    if not isinstance(mdp.layout, GridLayout):
        raise ValueError("this task is not a grid; use plots.values")
    return mdp.layout


def _draw_map(ax: Axes, layout: GridLayout, floor: str) -> None:
    """Draw what does not depend on the policy: special cells, wind and axes."""
    (height, width), size = layout.shape, min(14, 200 / max(layout.shape))
    cells = np.array(layout.cells).view("U1").reshape(layout.shape)
    overlay = np.full((height, width, 4), to_rgba(floor), np.float32)
    own = {cell: pay for cell, pay in layout.rewards if cell not in layout.terminal}
    for cell, grey in (dict.fromkeys(layout.terminal, _GREYS["G"]) | _GREYS).items():
        overlay[cells == cell] = to_rgba(grey)
    ax.imshow(overlay, interpolation="nearest")
    if cells.size <= _MOST_ARROWS:
        across = [[(-0.5, y), (width - 0.5, y)] for y in np.arange(0.5, height - 1)]
        down = [[(x, -0.5), (x, height - 0.5)] for x in np.arange(0.5, width - 1)]
        rules = LineCollection(across + down, colors="#00000026", linewidths=0.5, zorder=1)
        ax.add_collection(rules, autolim=False)
        halo = style.outline("white")
        for cell, label in (layout.end_labels | {"C": "C"}).items():
            for row, column in np.argwhere(cells == cell):
                ax.text(
                    column, row, "", size=size, ha="center", va="center", path_effects=halo
                ).set(**style.literal(label))
        for row, column in np.argwhere(np.isin(cells, list(own))):
            corner = ax.text(
                column - 0.44, row - 0.42, "", va="top", size=0.8 * size, path_effects=halo
            )
            corner.set(**style.literal(cells[row, column]))
        for row, column in np.argwhere(cells == "S") if (cells == "S").sum() <= 4 else ():
            ax.text(column - 0.44, row - 0.42, "S", va="top", size=0.8 * size, path_effects=halo)
    if windy := [column for column, push in enumerate(layout.wind) if push]:
        top = ax.secondary_xaxis("top")
        top.set_xticks(windy, [f"{'↓↑'[layout.wind[c] > 0]}{abs(layout.wind[c])}" for c in windy])
        top.set_xlabel("Wind, in cells per step")
        top.tick_params(length=0, labelsize=0.9 * size)
    key = ", ".join(
        f"{'dark' if c == '#' else c}: {name}"
        for c, name in (_CELL_NAMES | {c: f"{pay:+g}" for c, pay in own.items()}).items()
        if (cells == c).any()
    )
    ax.set(xlabel=style.tick(f"Column ({key})" if key else "Column"), ylabel="Row")
    for axis in ax.xaxis, ax.yaxis:
        axis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))


def _write_values(ax: Axes, v: Floats, live: Bools, below: float) -> None:
    size = min(11, 90 / max(v.shape))
    for (row, column), words in zip(np.argwhere(live), style.numbers(v[live]), strict=True):
        ax.text(column, row + below, words, size=size, **style.WHITE_TEXT)
