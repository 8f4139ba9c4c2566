"""Trains agents on tasks whose answers are known, and scores their greedy policies exactly."""

import functools
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import drawn_tasks
import gymnasium as gym
import numpy as np
from tasks import TASKS, Task

import sarsa_gym as sg
from sarsa_gym.envs.compiled import CompiledEnv
from sarsa_gym.experiments.evaluation.exact import ExactEvaluator

# None of these had a part in choosing the defaults.
SEEDS, DRAWS = range(400, 410), range(200_000, 201_000)


@dataclass
class Trial:
    """An env to learn on, and the judge of what was learned."""

    env: gym.Env[Any, Any]
    judge: ExactEvaluator

    @classmethod
    def of(cls, mdp: sg.TabularMDP, limit: int | None) -> "Trial":
        """Return the compiled trial of a model under a time limit."""
        return cls(CompiledEnv(mdp, limit), ExactEvaluator(mdp, limit))

    @classmethod
    def of_task(cls, task: Task) -> "Trial":
        """Return the compiled trial of a toy-text table."""
        return cls.of(sg.TabularMDP.from_env(task.env()), task.limit)

    @classmethod
    def of_function(cls, outcomes: Any, start: Any, actions: Any, limit: int) -> "Trial":
        """Return the compiled trial of what `model_env` would be given."""
        env = sg.model_env(outcomes, start=start, actions=actions)
        return cls.of(sg.TabularMDP.from_env(env), limit)

    @functools.cached_property
    def optimum(self) -> float:
        """The return of the policy that is best at the default discount."""
        return self.score(sg.solve(self.judge.mdp, gamma=0.99).policy)

    def score(self, player: Any) -> float:
        """Return the greedy policy's expected plain return, within the time limit."""
        return self.judge.exact_return(player)

    def solved_by(self, returns: Any) -> Any:
        """Say whether each return is within 5% of the optimum."""
        return returns >= self.optimum - 0.05 * abs(self.optimum)

    def returns(
        self, make: Callable[..., sg.Agent], budgets: Sequence[int], seeds: Iterable[int] = SEEDS
    ) -> np.ndarray:
        """Return the score of `make(env, seed=seed)` for each seed (row) and total of steps."""
        agents = (make(self.env, seed=seed) for seed in seeds)
        return np.array([[self.score(train(a, steps)) for steps in budgets] for a in agents])


def train(agent: sg.Agent, total: int) -> sg.Agent:
    """Carry on to `total` steps. A run that finds no reward shows in its score."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "no reward has been seen")
        agent.learn(steps=total - agent.steps)
    return agent


@functools.cache
def trial(name: str) -> Trial:
    """Return one of `tasks.TASKS`, compiled."""
    return Trial.of_task(TASKS[name]())


def padded(task: Task) -> Task:
    """Return a task with one more state, which nothing reaches."""
    size = len(task.P)
    return Task(task.P | {size: task.P[0]}, np.pad(task.start, (0, 1)), task.limit)


@functools.cache
def drawn(seed: int, spare: bool = False) -> tuple[Task, gym.Env[Any, Any]]:
    """Return a drawn task, `padded` if it needs a `spare` state, and its compiled env."""
    task = padded(drawn_tasks.draw(seed)) if spare else drawn_tasks.draw(seed)
    return task, CompiledEnv(sg.TabularMDP.from_env(task.env()), task.limit)


def shortfalls(
    make: Callable[..., sg.Agent],
    budgets: Sequence[int],
    tasks: Iterable[tuple[Task, gym.Env[Any, Any]]],
) -> np.ndarray:
    """Return what one run loses on each drawn task (row) after each total of steps."""
    runs = ((task, make(env, seed=seed)) for seed, (task, env) in enumerate(tasks, 100))
    return np.array(
        [
            [drawn_tasks.shortfall(task, train(agent, steps).q.argmax(1)) for steps in budgets]
            for task, agent in runs
        ]
    )
