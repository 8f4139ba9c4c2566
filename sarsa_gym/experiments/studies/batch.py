"""Kernel classes that play run after run, and come back to Python only at checkpoints."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sarsa_gym.kernels.fields import Buffer, Setting, restore
from sarsa_gym.kernels.protocols import Step, Task
from sarsa_gym.learner.learner import LEARNING_BRANCH, Learner
from sarsa_gym.runner.budget import Budget
from sarsa_gym.runner.loop import Loop
from sarsa_gym.util.arrays import Ints

STEP_POINTS = 200  # Windows in the curve of a steps budget.


def curve_points(budget: Budget) -> int:
    """Return the length of a learning curve."""
    return budget.episodes if budget.unit == "episode" else min(budget.steps, STEP_POINTS)


def spaced(total: int, count: int) -> Ints:
    """Return where each of `count` even stretches of `total` ends."""
    whole, rest = divmod(total, max(count, 1))  # So that no product overflows.
    numbers = np.arange(1, count + 1)
    return numbers * whole + numbers * rest // max(count, 1)


@dataclass(slots=True)
class Tally:
    """Sums up each run. Its curves have a window for each episode, or for each stretch of steps."""

    points: int
    step_budget: int  # 0 under an episodes budget.
    window_returns: Buffer  # Runs by windows, flat, like the three below.
    window_lengths: Buffer
    window_episodes: Buffer
    earned: Buffer  # All reward up to a window's end. Only a steps budget has it.
    choices: Buffer  # Steps at which some action was not optimal, if those are counted,
    optimal: Buffer  # and how many of them took one that was.
    returns: Buffer  # One entry per run, like the three below.
    episodes: Buffer
    steps: Buffer
    truncated: Buffer
    run: int = 0
    pause_at: int = 0  # A number of episodes.
    shown_run: int = -1  # The run, return and length of the last episode that did not explore.
    shown_total: float = 0.0
    shown_length: int = 0

    @classmethod
    def empty(cls, runs: int, budget: Budget, *, optimal: bool = False) -> Self:
        """Return a tally of zeros."""
        points, step_budget = curve_points(budget), budget.steps if budget.unit == "step" else 0
        returns, lengths = np.zeros((2, runs * points))
        counts = np.zeros(runs * points, np.int64)
        earned = np.zeros(runs * points * (step_budget > 0))
        episodes, steps, truncated = np.zeros((3, runs), np.int64)
        per_run = np.zeros(runs), episodes, steps, truncated
        choices, taken = np.zeros((2, runs * points * optimal), np.int64)
        return cls(points, step_budget, returns, lengths, counts, earned, choices, taken, *per_run)

    def record(self, total: float, length: int, truncated: bool, explored: int) -> bool:
        """Note a finished episode, and return whether the loop should pause."""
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
        if not explored:
            self.shown_run, self.shown_total, self.shown_length = run, total, length
        elif self.shown_run == run:  # It stands in, so that the curve shows the learning.
            total, length = self.shown_total, self.shown_length
        window += run * self.points
        self.window_returns[window] += total
        self.window_lengths[window] += length
        self.window_episodes[window] += 1
        pause: bool = self.episodes[run] == self.pause_at
        return pause


@dataclass(slots=True)
class OptimalCounter:
    """A Task that tallies how often the action that it is given is optimal."""

    task: Task
    tally: Tally
    marks: Setting[Buffer]  # By state and action: 1 if optimal, 0 if not, and -1 if all are.
    played: int = 0

    def seed(self, seed: int) -> None:
        self.task.seed(seed)

    def reset(self) -> int:
        state: int = self.task.reset()
        return state

    def step(self, step: Step) -> None:
        tally, mark = self.tally, self.marks[step.state][step.action]
        self.played += 1
        if mark >= 0:
            window = tally.episodes[tally.run]
            if tally.step_budget:
                window = (self.played * tally.points - 1) // tally.step_budget
            tally.choices[tally.run * tally.points + window] += 1
            tally.optimal[tally.run * tally.points + window] += mark
        self.task.step(step)


@dataclass(slots=True)
class Batch:
    """Plays one run for each seed. Between runs, it makes the agent as good as new.

    At each checkpoint it waits, with any episode still under way, until `paused` is cleared.
    """

    loop: Loop
    fresh: Loop  # One like it that never plays.
    tally: Tally  # The recorder of both.
    seeds: Setting[Buffer]
    restart_cost: Setting[int]  # In steps: clearing a large table takes time too.
    checkpoints: Setting[Buffer]  # In the budget's unit. The last is one that no run reaches.
    position: int = 0
    window: int = 0
    passed: int = 0  # Checkpoints, in this run.
    paused: bool = False
    finished: bool = False

    def advance(self, steps: int) -> int:
        """Play up to `steps` steps, and return about how many were played."""
        left = steps
        while left > 0 and not (self.finished or self.paused):
            if self.loop.finished:
                self.restart()
                left -= self.restart_cost
            else:
                left -= self.play(left)
                self.finished = self.loop.finished and self.position + 1 == len(self.seeds)
        return steps - left

    def play(self, steps: int) -> int:
        """Play on, but not past a checkpoint or a window of steps."""
        loop, tally, due = self.loop, self.tally, self.checkpoints[self.passed]
        edge = (self.window + 1) * tally.step_budget // tally.points
        done = tally.steps[tally.run] + loop.length
        if tally.step_budget:
            steps = int(min(steps, edge - done, due - done))
        else:
            tally.pause_at = due
        taken = loop.advance(steps)
        done = done + taken if tally.step_budget else tally.episodes[tally.run]
        if tally.step_budget and done == edge:
            earned = tally.returns[tally.run] + loop.total
            tally.earned[tally.run * tally.points + self.window] = earned
            self.window += 1
        if done == due:
            self.paused = True
            self.passed += 1
        return taken

    def restart(self) -> None:
        """Do what making an agent with the next seed, and calling `learn`, would do."""
        self.position += 1
        self.window = self.passed = 0
        self.tally.run += 1
        restore(self.loop, self.fresh)
        learner: Learner = self.loop.player  # type: ignore[assignment]
        learner.rule.rng.seed(self.seeds[self.position], LEARNING_BRANCH)
        self.loop.task.seed(learner.draw_env_seed())
