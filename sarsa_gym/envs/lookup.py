"""From what a user calls a task, an id or a file's path, to an env."""

import difflib
import inspect
import os
import re
import warnings
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import load_env_creator

from sarsa_gym.core import checks
from sarsa_gym.core.files import PathLike
from sarsa_gym.envs.loading import SUFFIXES, load_env


def is_file(name: PathLike) -> bool:
    """Say whether `name` stands for a file, and not for a registered id."""
    return not isinstance(name, str) or name.lower().endswith(SUFFIXES) or os.path.isfile(name)  # noqa: PTH113


def make_env(name: PathLike, /, **arguments: Any) -> gym.Env[Any, Any]:
    """Return the env for an id or a file. An unknown or outdated id gets a suggestion."""
    if is_file(name):
        return load_env(name, **arguments)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*is out of date")  # The error below says so.
            return gym.make(str(name), **arguments)
    except TypeError as error:
        if not (unknown := re.search(r"unexpected keyword argument '(\w+)'", str(error))):
            raise
        hint = checks.suggestion(unknown[1], _argument_names(str(name)))
        raise ValueError(f"{name} has no argument {unknown[1]!r}; {hint}") from None
    except (gym.error.UnregisteredEnv, gym.error.DeprecatedEnv) as error:
        ids = {env_id.lower(): env_id for env_id in gym.registry}
        close = difflib.get_close_matches(
            str(name).lower().rpartition(":")[2], ids, n=1, cutoff=0.5
        )
        remedy = f"did you mean {ids[close[0]]!r}?" if close else "`sarsa-gym list` shows the tasks"
        kind = "outdated" if isinstance(error, gym.error.DeprecatedEnv) else "unknown"
        raise ValueError(f"{kind} env id {name!r}; {remedy}") from None


def _argument_names(env_id: str) -> list[str]:
    spec = gym.registry.get(env_id.rpartition(":")[2])
    creator: Any = spec and spec.entry_point
    creator = load_env_creator(creator) if isinstance(creator, str) else creator
    return [*(inspect.signature(creator).parameters if creator else ()), "max_episode_steps"]
