"""Each pair's mean reward, which has far less noise than its latest (Romoff et al., 2018)."""

from dataclasses import dataclass, field

from sarsa_gym.kernels.fields import Buffer, per_pair
from sarsa_gym.kernels.protocols import Step


@dataclass(slots=True, kw_only=True)
class Means:
    """A running mean for each pair."""

    means: Buffer = per_pair(0.0)
    counts: Buffer = per_pair(0.0)

    def add(self, step: Step) -> float:
        """Take in a step's reward, and return its pair's mean."""
        means, counts = self.means[step.state], self.counts[step.state]
        mean: float = means[step.action]
        count = counts[step.action] = counts[step.action] + 1.0
        if step.reward != mean:
            mean = means[step.action] = mean + (step.reward - mean) / count
        return mean


@dataclass(slots=True, kw_only=True)
class MeanRewards:
    """Steps that terminate are kept apart, as a last reward often makes up for what is lost."""

    last: Means = field(default_factory=Means)
    others: Means = field(default_factory=Means)

    def add(self, step: Step) -> float:
        """Take in a step's reward, and return the mean of those like it."""
        return self.last.add(step) if step.terminated else self.others.add(step)
