"""Choosing between the plain and the compiled path."""

from collections.abc import Callable
from typing import Any

import gymnasium as gym

from sarsa_gym import pacing
from sarsa_gym.agents.agent import Agent
from sarsa_gym.agents.driver import Budget
from sarsa_gym.core import extras
from sarsa_gym.envs.compiled import CompiledEnv, CopiedEnv, exact_model


def fastest(
    env: gym.Env[Any, Any],
    make_agent: Callable[[Any], Agent],
    budget: Budget,
    force: bool | None = None,
) -> tuple[gym.Env[Any, Any], str | None]:
    """Return the env to play, and why it is not a compiled one, if it is not."""
    if force is False:
        return env, "as asked"
    try:
        model = exact_model(env)
        if not force and not pacing.is_long(make_agent, CopiedEnv(*model), budget):
            return env, "the job is too short to gain from compiling"
        extras.require("numba", "compiling")
    except (ValueError, ImportError) as reason:
        if force:
            raise
        return env, str(reason).partition(";")[0]
    return CompiledEnv(*model), None
