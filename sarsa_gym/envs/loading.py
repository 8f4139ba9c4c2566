"""Users' own tasks, from a file, from Python data or from a function."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields
from fractions import Fraction
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec

from sarsa_gym.envs.edge_text import cells_of, clean_name, given_edges, read_edges
from sarsa_gym.envs.map_text import looks_like_a_map, read_map
from sarsa_gym.envs.tabular import TabularEnv
from sarsa_gym.envs.validation import review
from sarsa_gym.mdp.functions import MAX_STATES, Actions, Outcomes, function_model
from sarsa_gym.mdp.graphs import graph_model
from sarsa_gym.mdp.grids import GridOptions, grid_model
from sarsa_gym.util import checks
from sarsa_gym.util.files import PathLike, read_text
from sarsa_gym.util.wrappers import Member, time_limit

SUFFIXES = (".txt", ".csv", ".tsv")


class MapEnv(TabularEnv):
    """A gridworld, from a map's text and the fields of GridOptions."""

    options = ("symbols", *(field.name for field in fields(GridOptions)))

    def __init__(
        self,
        text: str,
        render_mode: str | None = None,
        symbols: Mapping[Any, str] | None = None,
        rewards: Mapping[Any, float] | None = None,
        terminal: Iterable[object] | None = None,
        **options: Any,
    ) -> None:
        rows, pay, ends = read_map(text, symbols, rewards, terminal)
        model = grid_model(rows, GridOptions(rewards=pay, terminal=ends, **options))
        super().__init__(model, render_mode)


class EdgeListEnv(TabularEnv):
    """A graph, from an edge list's text or rows. `start` names one state, or several."""

    options = ("start", "columns")

    def __init__(
        self,
        text: str = "",
        render_mode: str | None = None,
        start: object = None,
        first_line: int = 1,  # Saved specs may hold it.
        edges: Iterable[Sequence[str]] | None = None,
        columns: Mapping[str, str] | None = None,
    ) -> None:
        if start is not None:
            start = map(clean_name, start if isinstance(start, list) else [start])
        rows = read_edges(text, columns, first_line) if edges is None else given_edges(edges)
        super().__init__(graph_model(rows, start), render_mode)


class _Rows(tuple[tuple[str, ...], ...]):
    """Spares Gymnasium, which copies a spec at every turn, from copying each edge."""

    def __deepcopy__(self, memo: object) -> "_Rows":
        return self


def load_env(path: PathLike, **options: object) -> gym.Env[int, int]:
    """Return the task in a text map (`.txt`) or an edge list (`.csv`, `.tsv`).

    The options are those of `map_env` or `graph_env`. For a header with other names, give
    `columns`, such as `{"from": "state", "to": "next_state"}`.
    """
    if not isinstance(path, str) and not hasattr(path, "__fspath__"):
        raise TypeError("load_env takes a file's path; for Python data, use map_env or graph_env")
    suffix = Path(path).suffix.lower()
    if suffix not in SUFFIXES:
        raise ValueError(f"cannot tell what {path} holds; name a map .txt, and an edge list .csv")
    text = read_text(path)
    is_map = suffix == ".txt" or options.keys() & {"symbols", "rewards"} or looks_like_a_map(text)
    try:
        return _make(MapEnv if is_map else EdgeListEnv, options, text=text)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def map_env(rows: str | Iterable[object], **options: object) -> gym.Env[int, int]:
    """Return the gridworld of a map, given as one string or as rows.

    Cells are S start, G goal, # wall, . or F floor, H hole and C cliff. The options are
    `step_reward`, `goal_reward`, `hole_reward`, `cliff_reward`, `slip`, `wind`, `stochastic_wind`,
    `king_moves`, `max_episode_steps` and `render_mode`. For a map with other cells, give `symbols`,
    such as `{"%": "#", " ": "."}`. Cells of your own take `rewards`, such as `{"+": 1, "-": -1}`,
    and those in `terminal`, such as `"+-"`, end the episode. If the space is a cell, short rows
    are filled with it. FrozenLake's rules are `slip=2/3, step_reward=0, goal_reward=1,
    hole_reward=0`.
    """
    if not isinstance(rows, str):
        # Commas keep a 1 and a 0 from being read as a 10.
        cells = [np.atleast_1d(np.asarray(row, str)).tolist() for row in rows]
        gap = "," * any(len(row) > 1 and set(map(len, row)) != {1} for row in cells)
        rows = "\n".join(map(gap.join, cells))
    return _make(MapEnv, options, text=rows)


def graph_env(
    edges: Iterable[Sequence[object] | Mapping[str, object]], **options: Any
) -> gym.Env[int, int]:
    """Return the task of a graph. Each edge is (state, next_state, reward).

    It may go on with action, probability and done, or be a dict with those keys, where `cost`
    can stand for minus the reward. The options are `start`, `columns`,
    `max_episode_steps` and `render_mode`. In an error, "line n" is the nth edge.
    """
    columns = options.pop("columns", None) or {}
    return _make(EdgeListEnv, options, edges=_Rows(cells_of(edge, columns) for edge in edges))


def model_env(
    outcomes: Outcomes,
    *,
    start: Member,
    actions: Actions,
    max_episode_steps: int | None = None,
    render_mode: str | None = None,
    max_states: int = MAX_STATES,
    progress: bool | None = None,
) -> gym.Env[int, int]:
    """Return the task that a function describes. States and actions are any hashable values.

    The env numbers them, and `mdp.index(state)` and `mdp.named(policy)` translate. Whole numbers
    keep their own, except that a list of actions is numbered by position.

    Args:
        outcomes: Gives (probability, next state, reward, terminated) rows for a (state, action).
        start: The first state, a list of equally likely ones, or a dict of their probabilities.
        actions: A list, or a function that gives a state's list. A state with none is terminal.
        max_episode_steps: A time limit.
        render_mode: As for `gym.make`.
        max_states: The walk from the start stops with an error past this many states.
        progress: Whether to show a progress bar. By default, a terminal gets one after 2 seconds.
    """
    mdp = function_model(
        outcomes, start, actions, checks.integer("max_states", max_states), progress
    )
    kwargs: dict[str, object] = {"mdp": mdp, "render_mode": render_mode}
    return _from_spec("SarsaModel-v0", "sarsa_gym:TabularEnv", kwargs, max_episode_steps)


def _plain(value: object) -> object:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return float(value) if isinstance(value, Fraction) else value


def _make(
    cls: type[MapEnv | EdgeListEnv], options: dict[str, object], **source: object
) -> gym.Env[int, int]:
    checks.names("option", options, (*cls.options, "max_episode_steps", "render_mode"))
    # The spec holds the text itself, as JSON data, so it outlives the file and can be sent away.
    given = {name: _plain(value) for name, value in options.items()}
    limit, name = given.pop("max_episode_steps", None), cls.__name__
    env = _from_spec(
        f"Sarsa{name.removesuffix('Env')}-v0", f"{__name__}:{name}", source | given, limit
    )
    review(env.get_wrapper_attr("mdp"), time_limit(env))
    return env


def _from_spec(
    name: str, entry_point: str, kwargs: dict[str, object], limit: object
) -> gym.Env[int, int]:
    limit = None if limit is None else checks.integer("max_episode_steps", limit)
    spec = EnvSpec(
        name,
        entry_point,
        max_episode_steps=limit,
        order_enforce=False,
        disable_env_checker=True,
        kwargs=kwargs,
    )
    return gym.make(spec)
