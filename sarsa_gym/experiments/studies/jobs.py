"""A study's unit of work: some seeds of one label. It can run in any thread or process."""

import functools
import math
import pickle
import random
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from sarsa_gym.agent.agent import Agent
from sarsa_gym.algorithms.prediction.agent import PredictingAgent
from sarsa_gym.experiments.evaluation.sampled import evaluate
from sarsa_gym.experiments.studies.batch import Batch, OptimalCounter, Tally, curve_points, spaced
from sarsa_gym.experiments.studies.chunks import Chunk
from sarsa_gym.experiments.studies.configurations import Configuration
from sarsa_gym.experiments.studies.setups import Setup, close
from sarsa_gym.kernels.fields import is_ours
from sarsa_gym.runner.budget import Budget
from sarsa_gym.runner.loop import Loop
from sarsa_gym.runner.sources import EnvSource
from sarsa_gym.util import checks, extras
from sarsa_gym.util.arrays import Floats, Ints
from sarsa_gym.util.wrappers import Env

T = TypeVar("T")


class Pickled(Generic[T]):
    """Carries a value to other processes: pickled once, and with its lambdas and local classes."""

    def __init__(self, value: T) -> None:
        self.value = value

    @functools.cached_property
    def _payload(self) -> bytes:
        import cloudpickle

        return bytes(cloudpickle.dumps(self.value))

    def __reduce__(self) -> tuple[Callable[[bytes], object], tuple[bytes]]:
        return _unpickled, (self._payload,)


@functools.lru_cache(maxsize=4)
def _unpickled(payload: bytes) -> Pickled[object]:
    return Pickled(pickle.loads(payload))  # Only ever from the process that started the study.


@dataclass(frozen=True)
class Job:
    """Some seeds of one label."""

    setup: Pickled[Setup]
    configuration: Pickled[Configuration]
    seeds: Ints
    compiled: bool


def chunk_size(runs: int, budget: Budget) -> int:
    """Return the runs in a job. Rounding depends on it, so it must not depend on the workers."""
    enough = 100_000 // budget.episodes if budget.unit == "episode" else 2_000_000 // budget.steps
    size = min(max(enough, math.ceil(runs / 256)), math.ceil(runs / 8))
    return max(1, min(size, 2**18 // curve_points(budget)))


def run_job(job: Job, stop: threading.Event | None = None) -> Chunk:
    """Play a job's runs and sum them up."""
    setup = job.setup.value
    tally = Tally.empty(len(job.seeds), setup.budget, optimal=setup.schedule.optimal)
    scores = setup.schedule.blank(len(job.seeds))
    while tally.run < len(job.seeds):
        try:
            with ExitStack() as cleanup:
                _play(job, tally, scores, stop, cleanup)
        except CancelledError:
            raise
        except Exception as error:
            label, seed = job.configuration.value.label, job.seeds[tally.run]
            raise RuntimeError(f"the run of {label!r} with seed {seed} failed: {error}") from error
        tally.run += 1
    return Chunk.of(tally, *scores)


def _play(
    job: Job, tally: Tally, scores: list[Floats], stop: threading.Event | None, cleanup: ExitStack
) -> None:
    """Play the next run or, if one agent can serve them all, the rest of the job."""
    setup = job.setup.value.of_run(int(job.seeds[tally.run]))
    configuration, budget = job.configuration.value, setup.budget
    compiled = job.compiled and setup.model is not None and extras.numba_problem() is None
    cleanup.callback(close, env := setup.make_env(compiled=compiled))
    spare = _spare_env(setup, env, compiled, cleanup) if setup.schedule.episodes else None
    agent = configuration.agent(env, int(job.seeds[tally.run]))
    # A user's class may start from its seed, and a feature map fits itself to its run.
    together = compiled and is_ours(type(agent)) and agent.has_table and not job.setup.value.draw
    source = fresh = _source(agent, env, setup, tally)
    if together:
        fresh = _source(configuration.agent(env, 0), env, setup, tally)
    seeds = np.array(job.seeds[tally.run : None if together else tally.run + 1], np.int64)
    checkpoints = np.append(spaced(budget.total, setup.schedule.count), checks.UNLIMITED)
    assert isinstance(source.loop, Loop) and isinstance(fresh.loop, Loop)
    if setup.schedule.optimal:
        marks = _marks(agent, setup)
        for loop in {id(each): each for each in (source.loop, fresh.loop)}.values():
            loop.task = OptimalCounter(loop.task, tally, marks)
    exact_score = _exact_score(agent, setup)
    rows = agent.runner.registry.sizes["row"]
    source.kernel = batch = Batch(source.loop, fresh.loop, tally, seeds, rows, checkpoints.data)
    exact, returns, lengths = scores

    def between(played: int) -> int:
        if stop and stop.is_set():
            raise CancelledError
        if batch.paused:
            batch.paused, cell = False, (tally.run, batch.passed - 1)
            if exact_score:
                exact[cell] = exact_score()
            if spare is not None:
                returns[cell], lengths[cell] = _sample(agent, spare, setup, job.seeds[tally.run])
        return checks.UNLIMITED

    agent.runner.run(source, between)


def _exact_score(agent: Agent, setup: Setup) -> Callable[[], float] | None:
    """Return what gives a greedy policy's exact return or, for prediction, the values' error."""
    if not ((evaluator := setup.evaluator) and setup.schedule.exact):
        return None
    if not isinstance(agent, PredictingAgent):
        return functools.partial(evaluator.exact_return, agent)
    truth = evaluator.true_values(agent)
    return lambda: evaluator.error(agent.v, truth)


def _marks(agent: Agent, setup: Setup) -> Ints:
    """Return the marks of an `OptimalCounter` task."""
    assert setup.evaluator
    mdp, masked = setup.evaluator.mdp, agent.settings.use_action_mask
    if not (agent.has_table and len(agent.visits) == mdp.n_states):
        raise ValueError('optimal actions are counted on a table; give features="table"')
    optimal = setup.evaluator.optimal_actions(agent.settings.gamma, masked=masked)
    matters = (~optimal & (mdp.legal | (not masked))).any(axis=1, keepdims=True)
    return np.where(matters, optimal, -1)


def _source(agent: Agent, env: Env, setup: Setup, tally: Tally) -> EnvSource:
    seed = agent.learner.draw_env_seed()
    return EnvSource(env, agent.runner, setup.budget, tally, setup.reset_options, seed)


def _spare_env(setup: Setup, env: Env, compiled: bool, cleanup: ExitStack) -> Env:
    with _keeping_global_randomness(setup):
        spare = setup.make_env(compiled=compiled)
    if getattr(spare, "unwrapped", spare) is getattr(env, "unwrapped", env):
        raise ValueError("evaluate needs a second env; pass a function that makes a new one")
    cleanup.callback(close, spare)
    return spare


def _sample(agent: Agent, env: Env, setup: Setup, seed: int) -> tuple[float, float]:
    """Return the greedy policy's mean return and length. No learning draws from `seed` itself."""
    limit = setup.budget.max_episode_steps
    with _keeping_global_randomness(setup):
        played = evaluate(
            agent,
            env,
            episodes=setup.schedule.episodes,
            seed=int(seed),
            reset_options=setup.reset_options,
            max_episode_steps=None if limit == checks.UNLIMITED else limit,
        )
    return played.returns.mean(), played.lengths.mean()


@contextmanager
def _keeping_global_randomness(setup: Setup) -> Iterator[None]:
    """A user's env may seed and draw from the global generators, which two instances share."""
    with ExitStack() as afterwards:
        if setup.factory:
            afterwards.callback(random.setstate, random.getstate())
            afterwards.callback(np.random.set_state, np.random.get_state())
        yield
