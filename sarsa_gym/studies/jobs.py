"""A study's unit of work: some seeds of one label. It can run in any thread or process."""

import functools
import math
import os
import pickle
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Generic, Self, TypeVar

import gymnasium as gym
import numpy as np

from sarsa_gym.agents.agent import Agent, parts_of
from sarsa_gym.core import checks, extras
from sarsa_gym.core.kernels import is_ours
from sarsa_gym.core.protocol import Ints
from sarsa_gym.envs.compiled import CompiledEnv, CopiedEnv, exact_model
from sarsa_gym.envs.lookup import is_file, make_env
from sarsa_gym.evaluation.exact import Judge
from sarsa_gym.models.mdp import TabularMDP
from sarsa_gym.running.binding import bind
from sarsa_gym.running.budget import Budget
from sarsa_gym.running.engine import Engine
from sarsa_gym.spaces import descriptions
from sarsa_gym.studies.arms import Arm
from sarsa_gym.studies.batch import Batch, Tally, curve_points
from sarsa_gym.studies.results import Chunk

T = TypeVar("T")


class Shipped(Generic[T]):
    """Carries a value to other processes: pickled once, and with its lambdas and local classes."""

    def __init__(self, value: T) -> None:
        self.value = value

    @functools.cached_property
    def _payload(self) -> bytes:
        import cloudpickle

        return bytes(cloudpickle.dumps(self.value))

    def __reduce__(self) -> tuple[Any, tuple[bytes]]:
        return _unship, (self._payload,)


@functools.lru_cache(maxsize=4)
def _unship(payload: bytes) -> Shipped[Any]:
    return Shipped(pickle.loads(payload))  # Only ever from the process that started the study.


@dataclass(frozen=True)
class Setup:
    """What all of a study's runs share. It has either an exact `model` or a `factory`."""

    model: tuple[TabularMDP, int | None] | None
    factory: Callable[[], Any] | None
    budget: Budget
    reset_options: dict[str, Any] | None
    judge: Judge | None

    @classmethod
    def of(
        cls, env: Any, arguments: dict[str, Any], budget: Budget, options: Any, *, exact: bool
    ) -> Self:
        """Make the env once, to check it and to copy its model if that is exact."""
        if not callable(env) and not isinstance(env, str | os.PathLike):
            raise TypeError(
                "a study makes its own envs; pass an id, a file's path, or a function "
                "such as lambda: gym.make(...)"
            )
        if not callable(env) and is_file(env) and budget.max_episode_steps < checks.UNLIMITED:
            arguments = {"max_episode_steps": budget.max_episode_steps} | arguments
        factory = (
            functools.partial(env, **arguments)
            if callable(env)
            else functools.partial(make_env, env, **arguments)
        )
        sample: Any = factory()
        descriptions.describe_env(sample)
        if isinstance(sample, gym.vector.VectorEnv):
            raise TypeError("a study spreads its own runs over the cores; give it one env")
        if not callable(env) and not is_file(env):
            # A worker has not run the user's `gym.register`, so it gets the registration itself.
            factory = functools.partial(gym.make, gym.spec(sample.unwrapped.spec.id), **arguments)
        try:
            judge = Judge.of(sample, budget.max_episode_steps) if exact else None
        except ValueError as reason:
            raise ValueError(f"exact returns need a known model: {reason}") from None
        with suppress(ValueError, TypeError):
            return cls(exact_model(sample), None, budget, options, judge)
        _close(sample)
        return cls(None, factory, budget, options, judge)

    def make_env(self, *, compiled: bool = False) -> Any:
        """Return a new env."""
        if self.factory:
            return self.factory()
        assert self.model
        return (CompiledEnv if compiled else CopiedEnv)(*self.model)


@dataclass(frozen=True)
class Job:
    """Some seeds of one label."""

    setup: Shipped[Setup]
    arm: Shipped[Arm]
    seeds: Ints
    compiled: bool


def chunk_size(runs: int, budget: Budget) -> int:
    """Return the runs in a job. Rounding depends on it, so it must not depend on the workers."""
    enough = 100_000 // budget.episodes if budget.unit == "episode" else 2_000_000 // budget.steps
    size = min(max(enough, math.ceil(runs / 256)), math.ceil(runs / 8))
    return max(1, min(size, 2**18 // curve_points(budget)))


def run_job(job: Job, stop: threading.Event | None = None) -> Chunk:
    """Play a job's runs and sum them up."""
    setup, arm = job.setup.value, job.arm.value
    compiled = job.compiled and extras.numba_problem() is None
    tally, exact = Tally.empty(len(job.seeds), setup.budget), []
    while (first := tally.run) < len(job.seeds):
        try:
            env = setup.make_env(compiled=compiled)
            agent = arm.agent(env, int(job.seeds[first]))
            # A Batch cannot hand over each table, and a user's class may start from its seed.
            together = compiled and not setup.judge and is_ours(type(agent))
            seeds = job.seeds[first : None if together else first + 1]
            _play(agent, arm.agent(env, 0) if together else agent, setup, tally, seeds, stop)
            _close(env)
        except CancelledError:
            raise
        except Exception as error:
            seed = job.seeds[min(tally.run, len(job.seeds) - 1)]
            raise RuntimeError(
                f"the run of {arm.label!r} with seed {seed} failed: {error}"
            ) from error
        if setup.judge:
            exact.append(setup.judge.exact_return(agent))
    return Chunk.of(tally, np.array(exact, float))


def _play(
    agent: Agent, twin: Agent, setup: Setup, tally: Tally, seeds: Ints, stop: threading.Event | None
) -> None:
    def between() -> int:
        if stop and stop.is_set():
            raise CancelledError
        return checks.UNLIMITED

    seat, spare = parts_of(agent).seat, parts_of(twin).seat
    loop = bind(agent.env, seat, setup.budget, tally, setup.reset_options)
    fresh = loop if twin is agent else bind(agent.env, spare, setup.budget, tally)
    loop.task.seed(seat.player.draw_env_seed())
    batch = Batch(loop, fresh, np.array(seeds, np.int64), seat.memory.sizes["state"])
    Engine(agent.env, seat, loop, batch).run(between)


def _close(env: Any) -> None:
    if hasattr(env, "close"):
        env.close()
