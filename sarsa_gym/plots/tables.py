"""A table of values, drawn on its task."""

from typing import Any

import gymnasium as gym
import numpy as np
from matplotlib import patheffects
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.patches import Circle, FancyArrowPatch, Patch
from matplotlib.ticker import MaxNLocator

from sarsa_gym.agents.agent import Agent
from sarsa_gym.agents.policy import greedy_policy
from sarsa_gym.core.protocol import Floats, Ints
from sarsa_gym.envs import sketch, text
from sarsa_gym.envs.layouts import GraphLayout, GridLayout
from sarsa_gym.envs.mdp import TabularMDP
from sarsa_gym.plots import style
from sarsa_gym.solver import Solution

_MOST_ARROWS = 2_500
_CELL_NAMES = {"G": "goal", "H": "hole", "C": "cliff", "#": "wall"}
_GREYS = {"G": "#FFFFFF", "H": "#BBBBBB", "C": "#BBBBBB", "#": "#333333"}
_NODE_RADIUS = 0.13


def grid(values: Agent | Solution, env: gym.Env[Any, Any] | TabularMDP, ax: Axes | None = None) -> Axes:
    """Draw a grid's state values as a heat map, with the greedy policy as arrows."""
    mdp, q, policy = _read(values, env)
    if not isinstance(layout := mdp.layout, GridLayout):
        raise ValueError("this task is not a grid; use plots.graph")
    height, width = layout.shape
    ax = style.axes(ax, (7, min(7, 1.6 + 5 * height / width)))
    v = q[np.arange(mdp.n_states), policy].reshape(layout.shape)
    live = mdp.live.reshape(layout.shape)
    image = ax.imshow(np.where(live, v, np.nan), cmap="viridis", interpolation="nearest")
    ax.figure.colorbar(image, cax=ax.inset_axes((1.03, 0, 0.03, 1)), label="Value of the best action")
    cells = np.array(layout.cells).view("U1").reshape(layout.shape)
    overlay = np.zeros((height, width, 4), np.float32)
    for cell, grey in _GREYS.items():
        overlay[cells == cell] = to_rgba(grey)
    ax.imshow(overlay, interpolation="nearest")
    if mdp.n_states <= _MOST_ARROWS:
        rows, columns = np.nonzero(live)
        down, right = np.array(layout.moves)[policy[mdp.live]].T
        length = 0.55 / np.hypot(down, right)
        ax.quiver(
            columns, rows, right * length, down * length, angles="xy", scale_units="xy", scale=1,
            units="xy", width=0.07, headwidth=3.5, headlength=3.5, headaxislength=3.2,
            pivot="middle", color="white", edgecolor="black", linewidth=0.6,
        )  # fmt: skip
        size = min(14, 200 / max(height, width))
        for row, column in np.argwhere(np.isin(cells, list("GHC"))):
            ax.text(column, row, cells[row, column], ha="center", va="center", size=size)
        for row, column in np.argwhere(cells == "S") if (cells == "S").sum() <= 4 else ():
            outline = [patheffects.withStroke(linewidth=2, foreground="white")]
            ax.text(column - 0.44, row - 0.42, "S", va="top", size=0.8 * size, path_effects=outline)
    key = ", ".join(f"{'dark' if c == '#' else c}: {name}" for c, name in _CELL_NAMES.items() if (cells == c).any())
    ax.set(xlabel=f"Column ({key})" if key else "Column", ylabel="Row", title="Values and greedy policy")
    for axis in ax.xaxis, ax.yaxis:
        axis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    return ax


def graph(values: Agent | Solution, env: gym.Env[Any, Any] | TabularMDP, ax: Axes | None = None) -> Axes:
    """Draw a small task as a graph, with Q on its edges and the greedy ones in bold."""
    mdp, q, policy = _read(values, env)
    if mdp.n_states > sketch.MAX_NODES:
        raise ValueError(f"{mdp.n_states:,} states are too many to draw as a graph; the limit is {sketch.MAX_NODES}")
    ax, places = style.axes(ax, (7, 7)), sketch.ring(range(mdp.n_states))
    nodes = {}
    for state, place in places.items():
        fill = sketch.CELL_COLOURS["S" if mdp.live[state] else "G"]
        nodes[state] = ax.add_patch(Circle(_xy(place), _NODE_RADIUS, fc=fill, ec="black", zorder=3))
        ax.text(*_xy(place), text.state_name(mdp, state), ha="center", va="center", zorder=4, **style.literal())
    for state in places:
        names = text.action_names(mdp, state)
        for target, actions in sketch.edges_from(mdp, state).items():
            plain = isinstance(mdp.layout, GraphLayout) and names[actions[0]] == text.state_name(mdp, target)
            label = "\n".join(f"{'' if plain else names[a] + ': '}{q[state, a]:.2f}" for a in actions)
            _edge(ax, nodes[state], nodes[target], label, bold=policy[state] in actions)
    ax.set(xlim=(-1.5, 1.5), ylim=(-1.4, 1.4), aspect="equal", title="Q on each edge; greedy edges in bold")
    ax.set_axis_off()
    return ax


def _edge(ax: Axes, source: Patch, target: Patch, label: str, *, bold: bool) -> None:
    start, end = (complex(*node.center) for node in (source, target))  # type: ignore[attr-defined]
    colour, width = (sketch.PALETTE[0], 2.4) if bold else ("#777777", 1.0)
    if source is target:
        ax.add_patch(Circle(_xy(start * 1.17), 0.09, fill=False, ec=colour, lw=width))
        middle = start * 1.3
    else:
        bend, along = 0.12, 0.38  # Bent, and labelled off centre, so that opposite edges stay apart.
        arrow = FancyArrowPatch(
            _xy(start), _xy(end), patchA=source, patchB=target, arrowstyle="-|>", mutation_scale=16,
            connectionstyle=f"arc3,rad={bend}", color=colour, lw=width,
        )  # fmt: skip
        ax.add_patch(arrow)
        middle = start + (end - start) * (along - 2j * bend * along * (1 - along))
    box = {"fc": "white", "ec": "none", "pad": 1.5, "alpha": 0.9}
    weight = "bold" if bold else "normal"
    ax.text(*_xy(middle), label, ha="center", va="center", size=9, weight=weight, bbox=box, **style.literal())


def _xy(place: complex) -> tuple[float, float]:
    return place.real, place.imag


def _read(values: Agent | Solution, env: Any) -> tuple[TabularMDP, Floats, Ints]:
    mdp = env if isinstance(env, TabularMDP) else TabularMDP.from_env(env)
    if values.q.shape != (mdp.n_states, mdp.n_actions):
        raise ValueError(f"a table of shape {values.q.shape} does not belong to {mdp}; pass the task that it came from")
    return mdp, values.q, values.policy if isinstance(values, Solution) else greedy_policy(values.q, mdp.legal)
