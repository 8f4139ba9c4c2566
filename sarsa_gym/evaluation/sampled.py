"""Scoring an agent's greedy policy by playing it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import gymnasium as gym

from sarsa_gym.agents.agent import Agent, parts_of
from sarsa_gym.core import checks
from sarsa_gym.core.wrappers import time_limit
from sarsa_gym.evaluation import intervals
from sarsa_gym.running.binding import bind
from sarsa_gym.running.budget import Budget
from sarsa_gym.running.engine import Engine, play
from sarsa_gym.running.history import History, Log

DEFAULT_CUTOFF = 10_000


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(History):
    """The greedy episodes' `returns` and `lengths`, and which of them were `truncated`."""

    @property
    def mean(self) -> float:
        """The mean return."""
        return float(self.returns.mean())

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% confidence interval of the mean."""
        return intervals.estimate(self.returns)[1:]

    @property
    def n_truncated(self) -> int:
        """How many episodes were cut off."""
        return int(self.truncated.sum())

    def __repr__(self) -> str:
        return f"Evaluation(mean={self.mean:.6g}, episodes={len(self)}, cut off={self.n_truncated})"


def evaluate(
    agent: Agent,
    env: gym.Env[Any, Any],
    *,
    episodes: int = 100,
    seed: int | None = None,
    reset_options: dict[str, Any] | None = None,
    max_episode_steps: int | None = None,
) -> Evaluation:
    """Play greedy episodes, compiled if `env` is. The agent is left as it was.

    A greedy policy can loop, so on an env with no time limit, an episode is cut off after
    `max_episode_steps`: by default 10,000, or the number of states if that is more.
    """
    if not isinstance(agent, Agent):
        raise TypeError(f"evaluate takes a sarsa_gym agent and then an env, got {agent!r}")
    agent.check_env(env)
    if max_episode_steps is None and time_limit(env) is None:
        max_episode_steps = max(DEFAULT_CUTOFF, len(parts_of(agent).states))
    budget = Budget.checked(checks.integer("episodes", episodes), None, max_episode_steps)
    seat, log = parts_of(agent).greedy_seat(), Log.for_budget(budget.total)
    loop = bind(env, seat, budget, log, reset_options)
    loop.task.seed(checks.integer("seed", checks.seed(seed), 0, 2**63 - 1))
    with _own_randomness(env):
        play(Engine(env, seat, loop), budget, log)
    return Evaluation(**vars(log.history()))


@contextmanager
def _own_randomness(env: Any) -> Iterator[None]:
    """Put back the env's generator, or evaluating in a callback would make training repeat."""
    core = getattr(env, "unwrapped", None) if isinstance(env, gym.Env) else None
    kept = {k: v for k, v in getattr(core, "__dict__", {}).items() if k.startswith("_np_random")}
    try:
        yield
    finally:
        if kept:
            vars(core).update(kept)
