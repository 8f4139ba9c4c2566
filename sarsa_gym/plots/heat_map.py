"""A grid's values and policy."""

from typing import Any

import gymnasium as gym
import numpy as np
from matplotlib import patheffects
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.ticker import MaxNLocator

from sarsa_gym.agents.agent import Agent
from sarsa_gym.agents.prediction import greedy_policy
from sarsa_gym.core.protocol import Floats, Ints
from sarsa_gym.models.layouts import GridLayout
from sarsa_gym.models.mdp import TabularMDP
from sarsa_gym.plots import style
from sarsa_gym.solver import Solution

_MOST_ARROWS = 2_500
_CELL_NAMES = {"G": "goal", "H": "hole", "C": "cliff", "#": "wall"}
_GREYS = {"G": "#FFFFFF", "H": "#BBBBBB", "C": "#BBBBBB", "#": "#333333"}


def grid(
    values: Agent | Solution, env: gym.Env[Any, Any] | TabularMDP, ax: Axes | None = None
) -> Axes:
    """Draw a grid's state values as a heat map, with the greedy policy as arrows."""
    mdp, q, policy = read_values(values, env)
    if not isinstance(layout := mdp.layout, GridLayout):
        raise ValueError("this task is not a grid; use plots.graph")
    height, width = layout.shape
    ax = style.axes(ax, (7, min(7, 1.6 + 5 * height / width)))
    v = q[np.arange(mdp.n_states), policy].reshape(layout.shape)
    live = mdp.live.reshape(layout.shape)
    image = ax.imshow(np.where(live, v, np.nan), cmap="viridis", interpolation="nearest")
    ax.figure.colorbar(
        image, cax=ax.inset_axes((1.03, 0, 0.03, 1)), label="Value of the best action"
    )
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
    key = ", ".join(
        f"{'dark' if c == '#' else c}: {name}"
        for c, name in _CELL_NAMES.items()
        if (cells == c).any()
    )
    ax.set(
        xlabel=f"Column ({key})" if key else "Column",
        ylabel="Row",
        title="Values and greedy policy",
    )
    for axis in ax.xaxis, ax.yaxis:
        axis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    return ax


def read_values(values: Agent | Solution, env: Any) -> tuple[TabularMDP, Floats, Ints]:
    """Return the model, the action values and the greedy policy."""
    mdp = env if isinstance(env, TabularMDP) else TabularMDP.from_env(env)
    if values.q.shape != (mdp.n_states, mdp.n_actions):
        raise ValueError(
            f"a table of shape {values.q.shape} does not belong to {mdp}; "
            "pass the task that it came from"
        )
    return (
        mdp,
        values.q,
        values.policy if isinstance(values, Solution) else greedy_policy(values.q, mdp.legal),
    )
