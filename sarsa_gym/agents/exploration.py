"""Kernel classes that choose actions: epsilon-greedy and softmax, over the legal actions only."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

from sarsa_gym.agents.rates import Clock, Rate
from sarsa_gym.core.protocol import Buffer, Constant
from sarsa_gym.core.stream import Stream


def greedy(values: Buffer, legal: Sequence[int]) -> tuple[int, int]:
    """Return the first best legal action, and how many are as good as it."""
    best_action, best, ties = 0, -1e308, 0
    for action in legal:
        value = values[action]
        if value == best:  # Two plain tests compile to code with no branches.
            ties += 1
        if value > best:
            best_action, best, ties = action, value, 1
    return best_action, ties


@dataclass(slots=True)
class EpsilonGreedy:
    """With probability epsilon any legal action, and otherwise a best one."""

    rate: Rate
    rng: Stream
    probabilities: Buffer
    random_ties: Constant

    def choose(self, values: Buffer, legal: Sequence[int], clock: Clock, state: int) -> int:
        """Draw an action, and count the visit."""
        epsilon = self.rate.use(clock, state, 0.0)
        draw = self.rng.random()
        if draw < epsilon:
            draw = self.rng.random()
            return legal[int(draw * len(legal))]
        best, ties = greedy(values, legal)
        if ties > 1 and self.random_ties:
            draw = self.rng.random()
            skip, value = int(draw * ties), values[best]
            for best in legal:
                skip -= values[best] == value
                if skip < 0:
                    break
        return best

    def weigh(self, values: Buffer, legal: Sequence[int], clock: Clock, state: int) -> None:
        """Fill `probabilities` with the chance that `choose` gives each legal action."""
        epsilon = self.rate.peek(clock, state)
        best, ties = greedy(values, legal)
        for action in legal:
            self.probabilities[action] = epsilon / len(legal)
        if ties > 1 and self.random_ties:
            share = (1.0 - epsilon) / ties
            for action in legal:
                self.probabilities[action] += share * (values[action] == values[best])
        else:
            self.probabilities[best] += 1.0 - epsilon


@dataclass(slots=True)
class Softmax:
    """Each legal action in proportion to exp(Q / temperature)."""

    rate: Rate
    rng: Stream
    probabilities: Buffer

    def choose(self, values: Buffer, legal: Sequence[int], clock: Clock, state: int) -> int:
        """Draw an action, and count the visit."""
        self.weigh(values, legal, clock, state)
        self.rate.use(clock, state, 0.0)
        remaining = self.rng.random()
        for action in legal:
            remaining -= self.probabilities[action]
            if remaining < 0.0:
                break
        else:  # Rounding left the sum just under 1.
            action, _ = greedy(values, legal)
        return action

    def weigh(self, values: Buffer, legal: Sequence[int], clock: Clock, state: int) -> None:
        """Fill `probabilities` with the chance that `choose` gives each legal action."""
        temperature = max(self.rate.peek(clock, state), 1e-300)  # A schedule may reach 0.
        best = values[greedy(values, legal)[0]]
        total = 0.0
        for action in legal:
            self.probabilities[action] = math.exp((values[action] - best) / temperature)
            total += self.probabilities[action]
        for action in legal:
            self.probabilities[action] /= total


Explorer: TypeAlias = EpsilonGreedy | Softmax
