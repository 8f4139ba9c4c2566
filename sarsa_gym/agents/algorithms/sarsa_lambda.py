"""SARSA(lambda): SARSA's target, shared out by eligibility traces (Sutton and Barto, 12.7)."""

import math
from dataclasses import dataclass
from typing import ClassVar, Literal

from sarsa_gym.agents.agent import Agent
from sarsa_gym.agents.algorithms.sarsa import SarsaRule
from sarsa_gym.agents.settings import Settings, setting
from sarsa_gym.core import checks
from sarsa_gym.learning.credit import Credit
from sarsa_gym.learning.rule import Rule
from sarsa_gym.learning.traces import TRACES, worth_keeping
from sarsa_gym.learning.values import Table


@dataclass(frozen=True, eq=False)
class LambdaSettings(Settings):
    """The shared settings, and the two of SARSA(lambda)."""

    lam: float = setting(0.9, "trace decay, from 0 to 1 (sarsa_lambda, q_lambda)")
    trace: Literal["replacing", "accumulating", "true_online"] = setting(
        "replacing", "replacing, accumulating or true_online (sarsa_lambda)"
    )

    def __post_init__(self) -> None:
        self._set(lam=checks.number("lam", self.lam, 0, 1))
        checks.choice("trace", self.trace, TRACES)
        super().__post_init__()

    @property
    def first_alpha(self) -> float:
        return math.pow(1 - self.lam, 0.75)


class SarsaLambda(Agent, algorithm="sarsa_lambda"):
    """SARSA with eligibility traces. Adds `lam` and `trace` to the settings of `Agent`."""

    rule_type: ClassVar[type[Rule]] = SarsaRule
    settings_type = LambdaSettings
    unused_settings = ("planning_steps",)

    def make_credit(self, values: Table) -> Credit:
        settings = self.settings
        assert isinstance(settings, LambdaSettings)
        most = worth_keeping(settings.gamma * settings.lam)
        scale = 1.0 + float(abs(values.initial).max())
        return TRACES[settings.trace](
            values, gamma=settings.gamma, most=most, lam=settings.lam, largest_reward=scale
        )
