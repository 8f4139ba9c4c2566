"""Whether a job is long enough to repay loading numba, which takes about a second."""

from collections.abc import Callable
from typing import Any

from sarsa_gym.agents.agent import Agent
from sarsa_gym.agents.driver import Budget
from sarsa_gym.envs.compiled import CopiedEnv

LONG_JOB_STEPS = 200_000
_PILOT_STEPS = 20_000


def is_long(
    make_agent: Callable[[Any], Agent], env: CopiedEnv, budget: Budget, runs: int = 1
) -> bool:
    """Estimate a job's steps, if need be from a short trial with an agent of its own."""
    if budget.unit == "step" or runs * budget.episodes >= LONG_JOB_STEPS:
        return runs * budget.total >= LONG_JOB_STEPS
    try:
        lengths = (
            make_agent(env)
            .learn(
                steps=_PILOT_STEPS,
                max_episode_steps=budget.max_episode_steps,
                callback=lambda *_: False,
                callback_every=budget.episodes,
            )
            .lengths
        )
    except FloatingPointError:  # The job itself will report it.
        return False
    if len(lengths) == 1 and lengths[0] == _PILOT_STEPS:
        return True
    to_come = (budget.episodes - len(lengths)) * lengths[len(lengths) // 2 :].mean()
    return bool(runs * (lengths.sum() + to_come) >= LONG_JOB_STEPS)
