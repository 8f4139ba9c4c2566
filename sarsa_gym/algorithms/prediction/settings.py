"""The settings of `TD`."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from sarsa_gym.agent.settings import setting
from sarsa_gym.algorithms.prediction.policies import Given
from sarsa_gym.algorithms.sarsa_lambda import LambdaSettings
from sarsa_gym.schedules.formulas import Inverse, Schedule
from sarsa_gym.util import checks
from sarsa_gym.util.files import Json

SAVED = "saved"  # In a file's settings. The rows are among its arrays, if they could be listed.


@dataclass(frozen=True, eq=False)
class TDSettings(LambdaSettings):
    """The policies, and at most one of `n_steps`, `lam` and `monte_carlo`."""

    spare_per_action = 2

    policy: Given = setting("random", "the policy to predict (td): actions, or rows of chances")
    behaviour: Given | None = setting(None, "the policy that plays, if it is another (td)")
    initial_v: float | None = setting(None, "the value that each state starts with (td)")
    monte_carlo: Literal["first_visit", "every_visit"] | None = setting(
        None, "learn from whole returns: first_visit or every_visit (td)"
    )

    def __post_init__(self) -> None:
        if self.policy is None:
            raise ValueError('give the policy whose values are wanted, such as "random"')
        if self.initial_v is not None:
            self._set(initial_q=checks.number("initial_v", self.initial_v))
        if np.ndim(self.initial_q):
            raise ValueError("give initial_v as one number, or else set v once the agent is made")
        if isinstance(self.monte_carlo, bool):
            self._set(monte_carlo="first_visit" if self.monte_carlo else None)
        if self.monte_carlo is not None:
            checks.choice("monte_carlo", self.monte_carlo, ("first_visit", "every_visit"))
        self._set(lam=0.0 if self.lam is None else self.lam, trace=self.trace or "accumulating")
        super().__post_init__()
        if getattr(self.features, "per_action", False):
            raise ValueError("state values need features of the observation alone")
        if (self.n_steps > 1) + (self.lam > 0) + bool(self.monte_carlo) > 1:
            raise ValueError("give only one of n_steps, lam and monte_carlo")
        if self.trace != "accumulating" and self.behaviour is not None:
            raise ValueError("with behaviour, traces are accumulating; leave trace out")

    @property
    def steps_back(self) -> float:
        return 30 if self.monte_carlo else max(self.n_steps, super().steps_back)

    def default_alpha(self) -> Schedule:
        if self.monte_carlo:
            return Inverse(per="visit")  # The mean of the returns.
        return Inverse(1 / self.steps_back, 10 * self.steps_back, 0.75, per="visit")

    def default_linear_alpha(self) -> Schedule:
        return self.default_alpha()

    def to_data(self) -> dict[str, Json]:
        data = super().to_data()
        given = (name for name in ("policy", "behaviour") if not isinstance(data[name], str | None))
        return data | dict.fromkeys(given, SAVED)
