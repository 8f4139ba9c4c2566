"""Double Q-learning (van Hasselt, 2010; Sutton and Barto, section 6.7)."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sarsa_gym.agent.agent import Agent
from sarsa_gym.agent.settings import Settings
from sarsa_gym.exploration.explorers import draw_tied, greedy
from sarsa_gym.kernels.fields import Buffer, Constant, Setting
from sarsa_gym.kernels.protocols import State, Step
from sarsa_gym.learner.rule import Rule
from sarsa_gym.schedules.formulas import Inverse, Schedule
from sarsa_gym.values.protocol import ValueFunction


@dataclass(slots=True, kw_only=True)
class DoubleQRule(Rule):
    """A coin picks one of two Qs. It moves towards R + gamma * (the other's Q(S', its best)).

    `q` is their mean, and the two are `q + gap` and `q - gap`.
    """

    gap: ValueFunction
    random_ties: Constant
    scores: Setting[Buffer]
    pools: Setting[bool]  # Whether both learn while alpha is whole, as a pair has shown no noise.
    sign: Setting[float] = 1.0  # The last toss of the coin.

    def update(self, step: Step) -> None:
        state, action = step.state, step.action
        sign = self.sign = 1.0 if self.rng.random() < 0.5 else -1.0
        future = 0.0 if step.terminated else self.others_value(step.next_state, sign)
        mean, gap = self.values.value(state, action), self.gap.value(state, action)
        error = step.reward + self.gamma * future - (mean + sign * gap)
        change = self.values.nudge(state, action, mean + error / 2)
        if self.pools and gap == 0.0 and change == mean + error / 2 - mean:
            self.values.add(state, action, change)
        else:
            self.gap.add(state, action, sign * change)  # So the other one stays where it is.

    def narrated(
        self, state: State, action: int, target: float, old: float, new: float
    ) -> tuple[float, float, float]:
        """The Q that the coin picked goes twice as far as the mean."""
        picked = old + self.sign * self.gap.value(state, action)
        return picked + 2 * (target - old), picked, picked + 2 * (new - old)

    def others_value(self, state: State, sign: float) -> float:
        """Return what one Q says of the action that is best in the other."""
        means, legal, scores = self.q[state], self.legal[state], self.scores
        for action in legal:
            scores[action] = means[action] + sign * self.gap.value(state, action)
        best, ties = greedy(scores, legal)
        if ties > 1 and self.random_ties:
            best = draw_tied(scores, legal, best, ties, self.rng)
        mean: float = means[best]
        return mean - sign * self.gap.value(state, best)


class DoubleQSettings(Settings):
    """The shared settings, with smaller steps under epsilon."""

    def alpha_beside_epsilon(self) -> Schedule:
        return Inverse(0.3, 30, 0.75, per="reversal")


class DoubleQLearning(Agent, algorithm="double_q_learning"):
    """Q-learning without its bias towards actions whose rewards are noisy. See `Agent`."""

    rule_type, settings_type = DoubleQRule, DoubleQSettings
    solves_logs = True

    def make_rule(self, **parts: Any) -> Rule:
        scores = np.zeros(parts["n_actions"]).data
        gap, pools = self.values.zeros_like(), self.settings.all_default
        return super().make_rule(**parts, gap=gap, scores=scores, pools=pools)
