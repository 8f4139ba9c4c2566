"""Users' own tasks, from a file or from Python data."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields
from fractions import Fraction
from itertools import compress
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec

from sarsa_gym.core import checks
from sarsa_gym.core.files import PathLike, read_text
from sarsa_gym.envs.edge_text import COLUMNS, clean_name, given_edges, read_edges
from sarsa_gym.envs.map_text import read_map
from sarsa_gym.envs.tabular import TabularEnv
from sarsa_gym.models.graphs import graph_model
from sarsa_gym.models.grids import GridOptions, grid_model
from sarsa_gym.models.layouts import GridLayout
from sarsa_gym.models.mdp import TabularMDP

SUFFIXES = (".txt", ".csv", ".tsv")


class MapEnv(TabularEnv):
    """A gridworld, from a map's text and the fields of GridOptions."""

    options = tuple(field.name for field in fields(GridOptions))

    def __init__(self, text: str, render_mode: str | None = None, **options: Any) -> None:
        super().__init__(grid_model(read_map(text), GridOptions(**options)), render_mode)


class EdgeListEnv(TabularEnv):
    """A graph, from an edge list's text or rows. `start` names one state, or several."""

    options = ("start",)

    def __init__(
        self,
        text: str = "",
        render_mode: str | None = None,
        start: Any = None,
        first_line: int = 1,
        edges: Iterable[Sequence[str]] | None = None,
    ) -> None:
        if start is not None:
            start = map(clean_name, start if isinstance(start, list) else [start])
        rows = read_edges(text, first_line) if edges is None else given_edges(edges)
        super().__init__(graph_model(rows, start), render_mode)


class _Rows(tuple[tuple[str, ...], ...]):
    """Spares Gymnasium, which copies a spec at every turn, from copying each edge."""

    def __deepcopy__(self, memo: object) -> "_Rows":
        return self


def load_env(path: PathLike, **options: Any) -> gym.Env[int, int]:
    """Return the task in a text map (`.txt`) or an edge list (`.csv`, `.tsv`).

    The options are those of `map_env` or `graph_env`.
    """
    if not isinstance(path, str) and not hasattr(path, "__fspath__"):
        raise TypeError("load_env takes a file's path; for Python data, use map_env or graph_env")
    suffix = Path(path).suffix.lower()
    if suffix not in SUFFIXES:
        raise ValueError(f"cannot tell what {path} holds; name a map .txt, and an edge list .csv")
    text = read_text(path)
    try:
        return _make(MapEnv if suffix == ".txt" else EdgeListEnv, options, text=text)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def map_env(rows: str | Iterable[Any], **options: Any) -> gym.Env[int, int]:
    """Return the gridworld of a map, given as one string or as rows.

    Cells are S start, G goal, # wall, . or F floor, H hole and C cliff. The options are
    `step_reward`, `goal_reward`, `hole_reward`, `cliff_reward`, `slip`, `wind`, `stochastic_wind`,
    `king_moves`, `max_episode_steps` and `render_mode`.
    """
    if not isinstance(rows, str):
        rows = "\n".join("".join(np.atleast_1d(np.asarray(row, str))) for row in rows)
    return _make(MapEnv, options, text=rows)


def graph_env(
    edges: Iterable[Sequence[Any] | Mapping[str, Any]], **options: Any
) -> gym.Env[int, int]:
    """Return the task of a graph. Each edge is (state, next_state, reward[, action, probability]).

    An edge can also be a dict with those keys. The options are `start`, `max_episode_steps` and
    `render_mode`. In an error, "line n" is the nth edge.
    """
    return _make(EdgeListEnv, options, edges=_Rows(map(_cells, edges)))


def _cells(edge: Sequence[Any] | Mapping[str, Any]) -> tuple[str, ...]:
    if isinstance(edge, Mapping):
        checks.names("edge key", edge, COLUMNS)
        edge = [edge.get(name) for name in COLUMNS]
    return tuple(["" if cell is None else str(cell).strip() for cell in edge])


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return float(value) if isinstance(value, Fraction) else value


def _make(
    cls: type[MapEnv | EdgeListEnv], options: dict[str, Any], **source: Any
) -> gym.Env[int, int]:
    checks.names("option", options, (*cls.options, "max_episode_steps", "render_mode"))
    # The spec holds the text itself, as JSON data, so it outlives the file and can be sent away.
    given = {name: _plain(value) for name, value in options.items()}
    if (limit := given.pop("max_episode_steps", None)) is not None:
        limit = checks.integer("max_episode_steps", limit)
    spec = EnvSpec(
        f"Sarsa{cls.__name__.removesuffix('Env')}-v0",
        f"{__name__}:{cls.__name__}",
        max_episode_steps=limit,
        order_enforce=False,
        disable_env_checker=True,
        kwargs=source | given,
    )
    env = gym.make(spec)
    _check_ends(env.get_wrapper_attr("mdp"), limit)
    return env


def _check_ends(mdp: TabularMDP, limit: int | None) -> None:
    """A task may have no end. One that has an end out of reach is probably a slip."""
    endings = mdp.endings()
    if isinstance(layout := mdp.layout, GridLayout):
        cells, way = "".join(layout.cells), "a G or H cell"
        has_end = "G" in cells or "H" in cells
        if len(endings) and "G" in cells and all(cells[state] != "G" for state in endings):
            warnings.warn("no G cell can be reached, so every episode ends in a hole", stacklevel=4)
    else:
        assert layout
        edgeless = np.diff(layout.first_edge) == 0
        has_end, way = any(compress(layout.state_names, edgeless)), "a state with no edges"
    if has_end and not len(endings):
        problem = "no terminal state can be reached from the start"
        if limit is None:
            raise ValueError(f"{problem}; open a way to {way}, or set max_episode_steps")
        warnings.warn(f"{problem}, so every episode lasts {limit} steps", stacklevel=4)
