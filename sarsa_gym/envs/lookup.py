"""From what a user calls a task, an id or a file's path, to an env."""

import difflib
import os
import warnings
from typing import Any

import gymnasium as gym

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
    except (gym.error.UnregisteredEnv, gym.error.DeprecatedEnv) as error:
        ids = {env_id.lower(): env_id for env_id in gym.registry}
        close = difflib.get_close_matches(str(name).lower().rpartition(":")[2], ids, n=1, cutoff=0.5)
        remedy = f"did you mean {ids[close[0]]!r}?" if close else "`sarsa-gym list` shows the tasks"
        kind = "outdated" if isinstance(error, gym.error.DeprecatedEnv) else "unknown"
        raise ValueError(f"{kind} env id {name!r}; {remedy}") from None
