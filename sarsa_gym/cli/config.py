"""Reading the TOML files of `train --config` and `study`."""

import re
import tomllib
from collections.abc import Collection
from pathlib import Path
from typing import Any

from sarsa_gym.cli.arguments import SETTINGS
from sarsa_gym.core import checks
from sarsa_gym.core.files import read_text
from sarsa_gym.envs.lookup import is_file

AGENT_KEYS = ("algorithm", *SETTINGS)
RUN_KEYS = ("env", "env_args", "reset_options", "episodes", "steps", "max_episode_steps", "seed")


def read_config(path: str, extra_keys: Collection[str] = ()) -> dict[str, Any]:
    """Return a file's checked keys. A task file's path is taken from the folder of `path`."""
    text = read_text(path)
    try:
        config = _checked(tomllib.loads(text), (*RUN_KEYS, *AGENT_KEYS, *extra_keys), text)
        for name in ("env_args", "reset_options", "agents"):
            if not isinstance(config.get(name, {}), dict):
                raise ValueError(
                    f"{_where(name, text)}{name} must be a table; write it as [{name}]"
                )
        for label, settings in config.get("agents", {}).items():
            if not isinstance(settings, dict):
                raise ValueError(
                    f"{_where(label, text)}put {label} under a label, as in [agents.sarsa]"
                )
            # Blank the lines above the table, so that a key is found in it and not before it.
            header = re.search(rf"""^\s*\[\s*agents\.["']?{re.escape(label)}""", text, re.I | re.M)
            cut = header.start() if header else 0
            own_text = "\n" * text.count("\n", 0, cut) + text[cut:]
            config["agents"][label] = _checked(settings, AGENT_KEYS, own_text)
        if stray := config.get("env_args", {}).keys() & {
            "env",
            "episodes",
            "runs",
            "agents",
            "algorithm",
            "epsilon",
        }:
            key = min(stray)
            raise ValueError(
                f"{_where(key, text)}{key} is under [env_args]; move it above the tables"
            )
        if not isinstance(env := config.get("env", ""), str):
            raise ValueError(f'{_where("env", text)}env must be text, as in env = "SarsaGrid-v0"')
    except tomllib.TOMLDecodeError as error:
        raise ValueError(
            f'{path} is not valid TOML: {error}; write lines like alpha = 0.5 or ties = "first"'
        ) from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    if is_file(env) and (beside := Path(path).parent / env).is_file():
        config["env"] = str(beside)
    return config


def _checked(table: dict[str, Any], known: Collection[str], text: str) -> dict[str, Any]:
    result = {}
    for written, value in table.items():
        key = re.sub(r"[-\s]", "_", written.lower())
        if key not in known:
            hint = checks.suggestion(key, known)
            if key in (*RUN_KEYS, "runs", "exact") and known is AGENT_KEYS:
                hint = "it is for the whole study, so move it above the tables"
            elif isinstance(value, dict) and known is AGENT_KEYS and not hint.endswith("?"):
                hint = 'put a label with a point in quotes, as in [agents."alpha 0.5"]'
            raise ValueError(f"{_where(written, text)}unknown key {written!r}; {hint}")
        if key in result:
            raise ValueError(f"{_where(written, text)}{key} is given twice; remove one")
        result[key] = value
    return result


def _where(key: str, text: str) -> str:
    pattern = re.compile(rf"""(^|[\[.,{{])\s*["']?{re.escape(key)}["']?\s*[=\].]""")
    lines = (
        n for n, line in enumerate(text.split("\n"), 1) if pattern.search(line.partition("#")[0])
    )
    return next((f"line {number}: " for number in lines), "")
