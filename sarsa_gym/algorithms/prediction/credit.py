"""Which states learn from a target: this one, n steps back, all of an episode, or by traces."""

from dataclasses import dataclass

from sarsa_gym.algorithms.monte_carlo import FirstVisits
from sarsa_gym.algorithms.prediction.settings import TDSettings
from sarsa_gym.algorithms.sarsa_lambda import make_traces
from sarsa_gym.kernels.fields import Buffer, declared
from sarsa_gym.util.checks import UNLIMITED
from sarsa_gym.values.credit import Credit
from sarsa_gym.values.protocol import ValueFunction


def credit_for(settings: TDSettings, values: ValueFunction) -> Credit:
    """Return the credit that `settings` ask for."""
    if settings.lam:
        return make_traces(settings, values)
    if (most := UNLIMITED if settings.monte_carlo else settings.n_steps) == 1:
        return Credit(values)
    first = settings.monte_carlo == "first_visit"
    return _WeighedSteps(values, gamma=settings.gamma, most=most, first_only=first)


@dataclass(slots=True, kw_only=True)
class _WeighedSteps(FirstVisits):
    """n-step returns with control variates: G = rho * (R + gamma * G') + (1 - rho) * V(S)."""

    ratios: Buffer = declared(1.0, "entry")

    def reweigh(self, lane: int, ratio: float, baseline: float) -> None:
        entry = self.older[self.oldest[lane]]
        self.weights[entry], self.ratios[entry] = ratio * self.weights[entry] + baseline, ratio

    def discount(self, entry: int) -> float:
        return float(self.gamma * self.ratios[entry])
