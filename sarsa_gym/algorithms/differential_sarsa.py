"""Differential SARSA, for tasks with no end (Sutton and Barto, section 10.3)."""

from dataclasses import dataclass
from typing import Any

from sarsa_gym.agent.agent import Agent
from sarsa_gym.agent.settings import Settings, setting
from sarsa_gym.kernels.fields import Setting
from sarsa_gym.kernels.protocols import Step
from sarsa_gym.learner.rule import Rule
from sarsa_gym.runner.logs import Recording
from sarsa_gym.util import checks

_ENDED = "the episode terminated, but DifferentialSarsa is for tasks with no end; use Sarsa"
_ETA = 0.01  # By default, the mean reward moves by this share of each change to Q.


@dataclass(slots=True, kw_only=True)
class DifferentialRule(Rule):
    """Q(S, A) moves towards R - (the mean reward) + Q(S', A'). The mean follows the TD error."""

    needs_next_action = True
    beta: Setting[float]  # 0 for the default.
    mean_reward: float = 0.0

    def update(self, step: Step) -> None:
        if step.terminated:
            raise ValueError(_ENDED)
        if self.beta == 0.0 and self.clock.steps == 0:
            self.mean_reward = step.reward  # So a constant added to every reward changes nothing.
        old = self.q[step.state][step.action]
        target = step.reward - self.mean_reward + self.q[step.next_state][step.next_action]
        self.nudge(step.state, step.action, target)
        if self.beta == 0.0:  # It slows down as the step sizes do (Wan, Naik and Sutton, 2021).
            self.mean_reward += _ETA * (self.q[step.state][step.action] - old)
        else:
            self.mean_reward += self.beta * (target - old)


@dataclass(frozen=True, eq=False)
class DifferentialSettings(Settings):
    """The shared settings without a discount, and `beta`."""

    gamma: float = 1.0
    beta: float | None = setting(None, "step size of the mean reward (differential_sarsa)")

    def __post_init__(self) -> None:
        self._set(beta=None if self.beta is None else checks.positive("beta", self.beta, 1))
        super().__post_init__()


class DifferentialSarsa(Agent, algorithm="differential_sarsa"):
    """Learns to earn the most per step. Adds `beta` to the settings of `Agent`."""

    rule_type, settings_type = DifferentialRule, DifferentialSettings
    unused_settings = ("gamma",)

    def _arranged(self, recording: Recording) -> Recording:
        if (ends := recording.log.terminated).any():
            raise recording.log.error(int(ends.argmax()), _ENDED)
        return recording

    def make_rule(self, **parts: Any) -> Rule:
        return DifferentialRule(**parts, beta=vars(self.settings)["beta"] or 0.0)
