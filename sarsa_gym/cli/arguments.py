"""Flags that several commands share, and how their values are read."""

import argparse
import ast
import dataclasses
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gymnasium as gym

from sarsa_gym.agents.agent import ALGORITHMS, Agent
from sarsa_gym.core.digests import Digest
from sarsa_gym.envs.layouts import GraphLayout
from sarsa_gym.envs.lookup import is_file, make_env

SETTINGS = {
    field.name: field
    for cls in ALGORITHMS.values()
    for field in dataclasses.fields(cls.settings_type)
}
_ALTERNATIVES = {
    "episodes": "steps",
    "steps": "episodes",
    "epsilon": "temperature",
    "temperature": "epsilon",
}
_WORDS = {"true": True, "false": False, "none": None}
_SCHEDULE = re.compile(r"(inverse|linear|exponential)(?:\((.*)\))?", re.IGNORECASE)


def value(text: str) -> Any:
    """Read a number, a list, true, false or none. Anything else is text."""
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text


def setting_value(text: str) -> Any:
    """Read a value, or a schedule such as `linear(start=1, end=0.05, over=500)`."""
    if not (schedule := _SCHEDULE.fullmatch(text.strip())):
        return value(text)
    keys = dict(assignment(part) for part in (schedule[2] or "").split(",") if part.strip())
    return {"schedule": schedule[1].lower(), **keys}


def assignment(text: str) -> tuple[str, Any]:
    """Read KEY=VALUE."""
    key, equals, given = text.partition("=")
    if not equals or not key.strip():
        raise argparse.ArgumentTypeError(f"write {text.strip()!r} as KEY=VALUE")
    return key.strip().replace("-", "_"), value(given.strip())


def add_env(parser: argparse.ArgumentParser, when_absent: str | None = None) -> None:
    """Add the task and its arguments. `when_absent` says where an optional task comes from."""
    about = "an env id, a map (.txt) or an edge list (.csv)"
    if when_absent:
        parser.add_argument(
            "env", metavar="ENV", nargs="?", help=f"{about}; by default {when_absent}"
        )
    else:
        parser.add_argument("env", metavar="ENV", help=about)
    _add_assignments(parser, "--env-arg", "an argument of the env, such as is_slippery=false")


def add_playing(parser: argparse.ArgumentParser) -> None:
    """Add the flags of commands that play episodes."""
    parser.add_argument("--seed", type=value, help="fixes all randomness")
    parser.add_argument(
        "--max-episode-steps", type=value, metavar="N", help="cut longer episodes off"
    )
    _add_assignments(parser, "--reset-option", "an option for each reset")


def add_saved_agent(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of commands that play a saved agent."""
    parser.add_argument("agent", metavar="FILE", help="a saved agent")
    add_env(parser, "the one that it was trained on")
    add_playing(parser)


def _add_assignments(parser: argparse.ArgumentParser, flag: str, about: str) -> None:
    parser.add_argument(
        flag,
        type=assignment,
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help=f"{about}; repeatable",
    )


@dataclass(frozen=True)
class Task:
    """An env and how to play it. A saved agent remembers this in its notes."""

    env: str
    env_args: dict[str, Any]
    reset_options: dict[str, Any] | None
    max_episode_steps: int | None

    @classmethod
    def of(cls, options: argparse.Namespace, earlier: dict[str, Any]) -> "Task":
        """Return the task that the flags give, on top of that of a config file or saved agent."""
        if (
            options.env
            and earlier.get("env")
            and _full_name(options.env) != _full_name(earlier["env"])
        ):
            earlier = {}  # Another env's arguments do not apply.
        if not (env := options.env or earlier.get("env")):
            raise ValueError(
                "name the task, such as SarsaGrid-v0; `sarsa-gym list` shows the tasks"
            )
        limit = options.max_episode_steps
        return cls(
            env,
            {**earlier.get("env_args", {}), **dict(options.env_arg)},
            {**(earlier.get("reset_options") or {}), **dict(options.reset_option)} or None,
            earlier.get("max_episode_steps") if limit is None else limit,
        )

    @classmethod
    def remembered_by(cls, agent: Agent, named: str | None) -> dict[str, Any]:
        """Return what `remember` left in an agent. `named` is the env that the user gave."""
        task = dict(agent.notes.get("task", {}))
        env = task.get("env", "")
        if named and _full_name(named) != env:
            return {}
        module = "" if is_file(env) else env.rpartition(":")[0]
        if not named and module and module not in sys.modules:  # A file must not pick code to run.
            raise ValueError(
                f"the agent's env {env} imports {module}; to allow that, name the env too"
            )
        return task

    def remember(self, agent: Agent, env: gym.Env[Any, Any]) -> None:
        """Note the task in `agent`, so that later commands need not name it."""
        agent.notes["task"] = {**dataclasses.asdict(self), "env": _full_name(self.env)}
        agent.notes["graph"] = _graph_digest(env)

    def make_for(self, agent: Agent, **more: Any) -> gym.Env[Any, Any]:
        """Return the env, if a saved agent's table fits it."""
        env = self.make(**more)
        agent.check_env(env)
        then, now = agent.notes.get("graph"), _graph_digest(env)
        if then and now and then != now:
            raise ValueError(
                f"the states or edges of {self.env} are not those, in the order, that the agent "
                "learned; put the rows back, or train a new agent"
            )
        return env

    def make(self, **more: Any) -> gym.Env[Any, Any]:
        """Return the env."""
        return make_env(self.env, **self.env_args | more)

    @property
    def playing(self) -> dict[str, Any]:
        """The keyword arguments that `learn` and `evaluate` share."""
        return {"reset_options": self.reset_options, "max_episode_steps": self.max_episode_steps}


def _graph_digest(env: gym.Env[Any, Any]) -> str | None:
    """A graph's order numbers the rows and columns, and its spaces do not show that order."""
    layout = getattr(getattr(env.unwrapped, "mdp", None), "layout", None)
    return Digest(repr(layout)).text if isinstance(layout, GraphLayout) else None


def overriding(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """Return `base` with `changes`, each of which also replaces its alternative."""
    gone = {_ALTERNATIVES.get(name) for name in changes}
    return {name: value for name, value in base.items() if name not in gone} | changes


def _full_name(env: str) -> str:
    return str(Path(env).resolve()) if is_file(env) else env
