"""Flags that several commands share, and how their values are read."""

import argparse
import ast
import dataclasses
import re
from typing import Any

from sarsa_gym.agents.agent import ALGORITHMS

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


def overriding(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """Return `base` with `changes`, each of which also replaces its alternative."""
    gone = {_ALTERNATIVES.get(name) for name in changes}
    return {name: value for name, value in base.items() if name not in gone} | changes
