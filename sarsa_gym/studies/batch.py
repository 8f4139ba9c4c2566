"""Kernel classes that play run after run without coming back to Python in between."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from sarsa_gym.agents.parts import LEARNING_BRANCH
from sarsa_gym.core.kernels import Buffer, Setting, restore
from sarsa_gym.learning.loop import Loop
from sarsa_gym.running.budget import Budget

STEP_POINTS = 200  # Windows in the curve of a steps budget.


def curve_points(budget: Budget) -> int:
    """Return the length of a learning curve."""
    return budget.episodes if budget.unit == "episode" else min(budget.steps, STEP_POINTS)


@dataclass(slots=True)
class Tally:
    """Sums up each run. Its curve has a window for each episode, or for each stretch of steps."""

    points: int
    step_budget: int  # 0 under an episodes budget.
    window_returns: Buffer  # Runs by windows, flat.
    window_episodes: Buffer
    returns: Buffer  # One entry per run, like the three below.
    episodes: Buffer
    steps: Buffer
    truncated: Buffer
    run: int = 0

    @classmethod
    def empty(cls, runs: int, budget: Budget) -> Self:
        """Return a tally of zeros."""
        points = curve_points(budget)
        windows = np.zeros(runs * points), np.zeros(runs * points, np.int64)
        episodes, steps, truncated = np.zeros((3, runs), np.int64)
        step_budget = budget.steps if budget.unit == "step" else 0
        return cls(points, step_budget, *windows, np.zeros(runs), episodes, steps, truncated)

    def record(self, total: float, length: int, truncated: bool) -> bool:
        """Note a finished episode."""
        run = self.run
        window = self.episodes[run]
        self.returns[run] += total
        self.episodes[run] += 1
        self.steps[run] += length
        self.truncated[run] += truncated
        if self.step_budget:
            if truncated and self.steps[run] == self.step_budget:
                return False  # Part of an episode would bend the end of the curve.
            window = (self.steps[run] * self.points - 1) // self.step_budget
        self.window_returns[run * self.points + window] += total
        self.window_episodes[run * self.points + window] += 1
        return False


@dataclass(slots=True)
class Batch:
    """Plays one run for each seed. Between runs, it makes the agent as good as new."""

    loop: Loop
    fresh: Loop  # One like it that never plays.
    seeds: Setting[Buffer]
    restart_cost: Setting[int]  # In steps: clearing a large table takes time too.
    position: int = 0
    finished: bool = False

    def advance(self, steps: int) -> int:
        """Play up to `steps` steps, and return about how many were played."""
        left = steps
        while left > 0 and not self.finished:
            left -= self.loop.advance(left)
            if self.loop.finished:
                self.position += 1
                self.loop.recorder.run += 1
                self.finished = self.position == len(self.seeds)
                if not self.finished:
                    self.restart()
                    left -= self.restart_cost
        return steps - left

    def restart(self) -> None:
        """Do what making an agent with the next seed, and calling `learn`, would do."""
        restore(self.loop, self.fresh)
        learner: Any = self.loop.player
        learner.rule.rng.seed(self.seeds[self.position], LEARNING_BRANCH)
        self.loop.task.seed(learner.draw_env_seed())
