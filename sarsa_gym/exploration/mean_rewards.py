"""Each pair's mean reward, which has far less noise than its latest (Romoff et al., 2018)."""

from dataclasses import dataclass, field
from math import sqrt

from sarsa_gym.kernels.fields import Buffer, Setting, per_pair
from sarsa_gym.kernels.protocols import Step


@dataclass(slots=True, kw_only=True)
class Means:
    """A running mean for each pair, which starts afresh if its rewards change for good."""

    window: Setting[float] = 50.0  # The drift goes by about so many rewards,
    most_drift: Setting[float] = 0.6  # and this is six times what chance would give.
    means: Buffer = per_pair(0.0)
    counts: Buffer = per_pair(0.0)
    variances: Buffer = per_pair(0.0)
    drifts: Buffer = per_pair(0.0)

    def add(self, step: Step) -> float:
        """Take in a step's reward, and return its pair's mean."""
        state, action = step.state, step.action
        mean: float = self.means[state][action]
        count = self.counts[state][action] + 1.0
        if step.reward != mean:
            if count > 1.0 and self.drifted(state, action, step.reward - mean, count):
                count = 1.0
            mean = self.means[state][action] = mean + (step.reward - mean) / count
        self.counts[state][action] = count
        return mean

    def drifted(self, state: int, action: int, error: float, count: float) -> bool:
        """Say whether recent errors lie to one side. Each is clipped, so that no jackpot does."""
        variances, drifts = self.variances[state], self.drifts[state]
        variances[action] += (error * error - variances[action]) / count
        clipped = error / max(sqrt(variances[action]), abs(error))
        drifts[action] += (clipped - drifts[action]) / self.window
        if abs(drifts[action]) <= self.most_drift:
            return False
        variances[action] = drifts[action] = 0.0
        return True


@dataclass(slots=True, kw_only=True)
class MeanRewards:
    """Steps that terminate are kept apart, as a last reward often makes up for what is lost."""

    last: Means = field(default_factory=Means)
    others: Means = field(default_factory=Means)

    def add(self, step: Step) -> float:
        """Take in a step's reward, and return the mean of those like it."""
        return self.last.add(step) if step.terminated else self.others.add(step)
