"""Kernel classes that play run after run without coming back to Python in between."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sarsa_gym.agents.agent import LEARNING_BRANCH, Agent
from sarsa_gym.agents.driver import Budget
from sarsa_gym.agents.loop import Loop
from sarsa_gym.agents.rule import Rule
from sarsa_gym.core.protocol import Buffer, Ints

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

    loop: Loop[Rule, Tally]
    seeds: Buffer
    episodes: int
    steps: int
    q: Buffer  # A flat view of the agent's table.
    initial_q: Buffer
    position: int = 0

    @classmethod
    def of(cls, agent: Agent, loop: Loop[Rule, Tally], seeds: Ints) -> Self:
        """Return a batch around the loop of a new agent, which has the first seed."""
        q = agent.q.ravel() if len(seeds) > 1 else np.zeros(0)
        return cls(
            loop, np.array(seeds, np.int64), loop.episodes_left, loop.steps_left, q, q.copy()
        )

    def advance(self, steps: int) -> None:
        """Play up to `steps` steps."""
        while steps > 0 and self.position < len(self.seeds):
            taken = self.loop.advance(steps)
            steps -= taken
            if self.loop.finished:
                self.position += 1
                self.loop.recorder.run += 1
                if self.position < len(self.seeds):
                    self.restart()
                    steps -= len(self.q) // 8  # Clearing a large table takes time too.

    def restart(self) -> None:
        """Do what making an agent with the next seed, and calling `learn`, would do."""
        loop = self.loop
        rule = loop.player
        for pair in range(len(self.q)):
            self.q[pair] = self.initial_q[pair]
        rule.alpha.restart()
        rule.explorer.rate.restart()
        rule.clock.steps = rule.clock.episodes = 0
        rule.explorer.rng.seed(self.seeds[self.position], LEARNING_BRANCH)
        env_seed = rule.begin_run()
        loop.task.seed(env_seed)
        loop.episodes_left, loop.steps_left, loop.finished = self.episodes, self.steps, False
