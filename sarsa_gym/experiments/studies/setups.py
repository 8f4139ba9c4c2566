"""What all of a study's runs share: the task, the budget and what to score."""

import functools
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

import gymnasium as gym

from sarsa_gym.envs.compiled import CompiledEnv, CopiedEnv, exact_model
from sarsa_gym.envs.lookup import is_file, make_env, takes
from sarsa_gym.experiments.evaluation.exact import ExactEvaluator
from sarsa_gym.experiments.studies.evaluation_schedule import EvaluationSchedule
from sarsa_gym.mdp.mdp import TabularMDP
from sarsa_gym.runner.budget import Budget
from sarsa_gym.spaces import descriptions
from sarsa_gym.util import checks
from sarsa_gym.util.files import PathLike
from sarsa_gym.util.wrappers import Env, Info


@dataclass(frozen=True)
class Setup:
    """What all of a study's runs share. It has either an exact `model` or a `factory`."""

    model: tuple[TabularMDP, int | None] | None
    factory: Callable[[], Env] | None
    budget: Budget
    reset_options: Info | None
    schedule: EvaluationSchedule
    evaluator: ExactEvaluator | None
    draw: Callable[..., Env] | None = None  # Makes each run's own task, from its `task_seed`.

    @classmethod
    def of(
        cls,
        env: PathLike | Callable[..., Env],
        arguments: dict[str, Any],
        budget: Budget,
        options: Info | None,
        schedule: EvaluationSchedule,
    ) -> Self:
        """Make the env once, to check it and to copy its model if that is exact."""
        if not callable(env) and not isinstance(env, str | os.PathLike):
            raise TypeError(
                "a study makes its own envs; pass an id, a file's path, or a function "
                "such as lambda: gym.make(...)"
            )
        if not callable(env) and is_file(env) and budget.max_episode_steps < checks.UNLIMITED:
            arguments = {"max_episode_steps": budget.max_episode_steps} | arguments
        make = env if callable(env) else functools.partial(make_env, env)
        factory = functools.partial(make, **arguments)
        is_drawn = takes(env, "task_seed") and "task_seed" not in arguments
        sample: Env = factory(task_seed=0) if is_drawn else factory()
        descriptions.describe_env(sample)
        if isinstance(sample, gym.vector.VectorEnv):
            raise TypeError("a study spreads its own runs over the cores; give it one env")
        if not callable(env) and not is_file(env):
            # A worker has not run the user's `gym.register`, so it gets the registration itself.
            assert sample.unwrapped.spec
            factory = functools.partial(gym.make, gym.spec(sample.unwrapped.spec.id), **arguments)
        try:
            scored = schedule.exact or schedule.optimal
            evaluator = ExactEvaluator.of(sample, budget.max_episode_steps) if scored else None
        except ValueError as reason:
            wanted = "exact returns" if schedule.exact else "optimal actions"
            raise ValueError(f"{wanted} need a known model: {reason}") from None
        shared = budget, options, schedule, evaluator, factory if is_drawn else None
        with suppress(ValueError, TypeError):
            return cls(exact_model(sample), None, *shared)
        close(sample)
        return cls(None, functools.partial(factory, task_seed=0) if is_drawn else factory, *shared)

    def of_run(self, seed: int) -> Self:
        """Return the setup for one run, which has a task of its own if tasks are drawn."""
        if not self.draw:
            return self
        return self.of(
            self.draw, {"task_seed": seed}, self.budget, self.reset_options, self.schedule
        )

    def make_env(self, *, compiled: bool = False) -> Env:
        """Return a new env."""
        if self.factory:
            return self.factory()
        assert self.model
        return (CompiledEnv if compiled else CopiedEnv)(*self.model)


def close(env: Env) -> None:
    """Close an env, if it is of a kind that can be."""
    if hasattr(env, "close"):
        env.close()
