"""The agents that a study compares, with sweeps expanded."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields, is_dataclass
from itertools import product
from typing import Any

import numpy as np

from sarsa_gym.agent.agent import Agent
from sarsa_gym.algorithms import algorithm_named
from sarsa_gym.schedules import formulas as schedules
from sarsa_gym.util.wrappers import Env

_MAX_LABELS = 100_000


@dataclass(frozen=True)
class Configuration:
    """One label's algorithm and settings."""

    label: str
    group: str  # The label as the user wrote it, before any sweep.
    algorithm: type[Agent]
    settings: dict[str, Any]
    swept: dict[str, Any]

    def shown(self, setting: str) -> str:
        """Return a swept value as it appears in the label."""
        return _show(self.swept[setting])

    def agent(self, env: Env, seed: int) -> Agent:
        """Return the agent of one run."""
        return self.algorithm(env, seed=seed, **self.settings)


def expand(agents: Mapping[str, Mapping[str, Any]]) -> dict[str, Configuration]:
    """Return a configuration for each label, or for each combination of its swept values."""
    if (
        not isinstance(agents, Mapping)
        or not agents
        or not all(isinstance(s, Mapping) for s in agents.values())
    ):
        raise ValueError('agents must map labels to settings, as in {"sarsa": {"alpha": 0.5}}')
    configurations: dict[str, Configuration] = {}
    for group, given in agents.items():
        sweeps = {k: list(v[: _MAX_LABELS + 1]) for k, v in given.items() if _is_sweep(k, v)}
        if len(configurations) + math.prod(map(len, sweeps.values())) > _MAX_LABELS:
            raise ValueError(
                f"{group!r}: the sweep passes the limit of {_MAX_LABELS:,} combinations in a "
                "study; use fewer values"
            )
        if empty := [name for name, values in sweeps.items() if not values]:
            raise ValueError(f"{group!r}: the list for {empty[0]} is empty; give it a value")
        for values in product(*sweeps.values()):
            swept = dict(zip(sweeps, values, strict=True))
            shown = (f"{name}={_show(value)}" for name, value in swept.items())
            label = " ".join([str(group), *shown]) if swept else group
            if label in configurations:
                raise ValueError(f"the label {label!r} occurs twice; remove the repeated value")
            configurations[label] = _checked_configuration(label, group, {**given, **swept}, swept)
    return configurations


def _checked_configuration(
    label: str, group: str, settings: dict[str, Any], swept: dict[str, Any]
) -> Configuration:
    try:
        if "seed" in settings:
            raise ValueError("a study gives each run its seed; pass seed to study itself")
        algorithm = algorithm_named(settings.pop("algorithm", "sarsa"))
        algorithm.make_settings(**settings)
    except ValueError as error:
        raise ValueError(f"{label!r}: {error}") from None
    return Configuration(label, group, algorithm, settings, swept)


def _is_sweep(setting: str, value: object) -> bool:
    if setting in ("policy", "behaviour"):  # A list of actions, or of rows, is one policy.
        return isinstance(value, list) and any(isinstance(v, str) or callable(v) for v in value)
    if isinstance(value, np.ndarray):
        return value.ndim == 1
    if isinstance(value, list | tuple):
        return not any(isinstance(v, list) for v in value)  # Rows are a table for initial_q.
    return isinstance(value, range)


def _show(value: Any) -> str:
    if isinstance(value, schedules.Schedule):
        value = schedules.to_data(value)
    if callable(value):
        return str(getattr(value, "__name__", type(value).__name__))
    if is_dataclass(value):  # Such as Tiles. Its defaults would only lengthen the label.
        given = {field.name: getattr(value, field.name) for field in fields(value)}
        usual = {field.name: _show(field.default) for field in fields(value)}
        return type(value).__name__ + _show(
            {k: v for k, v in given.items() if _show(v) != usual[k]}
        )
    if isinstance(value, Mapping):
        details = ",".join(f"{k}={_show(v)}" for k, v in value.items() if k != "schedule")
        return f"{value.get('schedule', '')}({details})"
    if isinstance(value, list | tuple) or np.ndim(value):
        return f"[{','.join(map(_show, value))}]"
    return f"{value:.12g}" if isinstance(value, float) else str(value)
