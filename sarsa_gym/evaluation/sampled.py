"""Scoring an agent's greedy policy by playing it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import gymnasium as gym

from sarsa_gym.agents import driver
from sarsa_gym.agents.agent import Agent
from sarsa_gym.agents.binding import bind
from sarsa_gym.agents.exploration import greedy
from sarsa_gym.agents.history import History, Log
from sarsa_gym.core import checks
from sarsa_gym.core.protocol import Buffer, Step
from sarsa_gym.evaluation import intervals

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


@dataclass(slots=True)
class Greedy:
    """A kernel class that takes the first best legal action, and learns nothing."""

    q: Buffer
    legal: Buffer
    n_actions: int

    def choose(self, state: int) -> int:
        action, _ = greedy(self.q[state], self.legal[state])
        return action

    def step_cost(self) -> int:
        return self.n_actions

    def observe(self, step: Step) -> None:
        if not step.terminated:
            step.next_action = self.choose(step.next_state)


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
    if max_episode_steps is None and not driver.has_time_limit(env):
        max_episode_steps = max(DEFAULT_CUTOFF, len(agent.q))
    budget = driver.Budget.checked(checks.integer("episodes", episodes), None, max_episode_steps)
    binding = bind(env, agent.table.scratch_copy(), agent.settings.use_action_mask, reset_options)
    binding.task.seed(checks.integer("seed", checks.seed(seed), 0, 2**63 - 1))
    log = Log.for_budget(budget.total)
    with _own_randomness(env):
        driver.play(
            budget.loop(binding.task, Greedy(binding.q, binding.legal, agent.table.n_actions), log),
            binding,
        )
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
