"""A small task as a graph, with its action values."""

from typing import Any

import gymnasium as gym
import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Circle, FancyArrowPatch

from sarsa_gym.agents.agent import Agent
from sarsa_gym.display import sketch, text
from sarsa_gym.models.mdp import TabularMDP
from sarsa_gym.plots import style
from sarsa_gym.plots.heat_map import read_values
from sarsa_gym.solver import Solution

_BEND = 0.1  # Keeps the two directions between a pair of nodes apart.
_LETTER = 0.042 + 0.1j  # About a label letter's width and height, in data units.


def graph(
    values: Agent | Solution, env: gym.Env[Any, Any] | TabularMDP, ax: Axes | None = None
) -> Axes:
    """Draw a small task as a graph, with Q on its edges and the greedy ones in bold."""
    mdp, q, policy = read_values(values, env)
    if mdp.n_states > sketch.MAX_NODES:
        raise ValueError(
            f"{mdp.n_states:,} states are too many to draw as a graph; the "
            f"limit is {sketch.MAX_NODES}"
        )
    ax, radius = style.axes(ax, (7, 5.5)), min(0.18, 2.4 / mdp.n_states)
    places = {
        s: complex(1.3 * at.real, at.imag) for s, at in sketch.ring(range(mdp.n_states)).items()
    }
    nodes, labels = {}, []
    for state, place in places.items():
        fill = sketch.CELL_COLOURS["S" if mdp.live[state] else "G"]
        nodes[state] = ax.add_patch(Circle(_xy(place), radius, fc=fill, ec="#555555", zorder=3))
        _write(ax, place, text.state_name(mdp, state), zorder=4)
    for state, start in places.items():
        names = text.action_names(mdp, state)
        for target, actions in sketch.edges_from(mdp, state).items():
            bold = policy[state] in actions
            colour, width = (sketch.PALETTE[0], 2.4) if bold else ("#777777", 1.0)
            if target == state:
                ax.add_patch(
                    Circle(_xy(start * (1 + radius)), 0.1, fill=False, ec=colour, lw=width)
                )
                spots = start * (1.17 + radius) + np.linspace(-0.25j, 0.25j, 25)
            else:
                arrow = FancyArrowPatch(
                    _xy(start), _xy(places[target]), patchA=nodes[state], patchB=nodes[target],
                    arrowstyle="-|>", mutation_scale=16, connectionstyle=f"arc3,rad={_BEND}",
                    color=colour, lw=width,
                )  # fmt: skip
                ax.add_patch(arrow)
                along = np.linspace(0.2, 0.8, 25)
                spots = start + (places[target] - start) * (
                    along - 2j * _BEND * along * (1 - along)
                )
            implied = text.state_name(mdp, target) if mdp.layout else None
            for action in actions:
                name = "" if names[action] == implied else f"{names[action]}: "
                labels.append((f"{name}{q[state, action]:.2f}", spots, action == policy[state]))
    _place_labels(ax, labels, [(place, radius * (2 + 2j)) for place in places.values()])
    ax.set(
        xlim=(-1.8, 1.8),
        ylim=(-1.35, 1.35),
        aspect="equal",
        title="Q on each edge; greedy edges in bold",
    )
    ax.set_axis_off()
    return ax


def _place_labels(
    ax: Axes, labels: list[tuple[str, Any, bool]], taken: list[tuple[complex, complex]]
) -> None:
    """Put each label on its edge where it covers the least of other labels, nodes and edges."""
    all_spots = np.concatenate([spots for _, spots, _ in labels])
    for words, spots, bold in labels:
        size = complex(_LETTER.real * (len(words) + 1), _LETTER.imag)
        centres, sizes = np.array(taken).T
        others = all_spots[~np.isin(all_spots, spots)]
        cost = 100 * _overlaps(spots, centres, size + sizes) + _overlaps(
            spots, others, size + 0.1 + 0.1j
        )
        spot = spots[(cost + np.linspace(-0.4, 0.6, len(spots)) ** 2).argmin()]
        taken.append((spot, size))
        box = {"fc": "white", "ec": "none", "pad": 1.5}
        _write(ax, spot, words, size=9, weight="bold" if bold else "normal", bbox=box)


def _overlaps(spots: Any, centres: Any, sizes: Any) -> Any:
    apart = spots[:, None] - centres
    return ((2 * abs(apart.real) < sizes.real) & (2 * abs(apart.imag) < sizes.imag)).sum(axis=1)


def _write(ax: Axes, place: complex, words: str, **look: Any) -> None:
    ax.text(*_xy(place), "", ha="center", va="center", **look).set(**style.literal(words))


def _xy(place: complex) -> tuple[float, float]:
    return place.real, place.imag
