"""The default explorer: it tries what might be best, and no action is random.

Beside Q it keeps a *hope* for each pair: what one-step SARSA would believe if its table had started
high. Hope is `value + optimism * novelty`, so how high can be settled as rewards appear, and Q
itself holds no bonus. Novelty starts at 1, and fades as a pair and what follows it are tried.

It plays the best of Q raised to its hope, plus an allowance for bad luck that shrinks with each
try, and that vanishes on a task with no chance.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf, sqrt
from typing import Any

import numpy as np

from sarsa_gym.core.kernels import Buffer, Setting, declared, per_pair, per_state
from sarsa_gym.core.protocol import Step
from sarsa_gym.learning.exploration import Decisive

_FAR = 0.99  # Optimism looks no further ahead than this discount.
_FADE = 0.01  # Novelty is discounted this much more than reward, so that exploring ends.
_DOUBT = 0.02  # A pair's nth try earns this novelty over n, so that it never quite ends.
_FINAL_MARGIN, _STEADY_MARGIN = 0.5, 4.0  # Optimism's excess over the best reward of each kind.
_LUCK = 1.3  # The allowance, in standard errors.
_NOISE_RATE = 0.0005
_BLOW = 0.5  # The share of a pair's recent unlucky endings that the allowance gives back.
_PARDON = 0.6  # The share of an exploring A's shortfall that is not blamed on the action before.
_FINAL_REVERSAL = 6.0  # A final reward is no moving target, so its noise counts many times.
STEP_SCALE = 4.0  # Its step size is Inverse(1, STEP_SCALE, 0.75, per="reversal").


@dataclass(slots=True)
class Prospects:
    """How much a task might pay, going by the rewards so far. One that repeats counts for ever."""

    optimism: float = 1e-200  # Until a reward is seen, any positive number would do.
    stake: float = 1.0  # The share of the best return that not every policy is sure of.
    best_final: float = -inf
    best_steady: float = -inf
    worst: float = inf
    unit: float = inf  # The size of the smallest reward that was not 0.

    def notice(self, reward: float, final: bool, gamma: float) -> None:
        """Take in one reward."""
        worth = reward if final else reward / (1.0 - min(gamma, _FAR))
        record = self.best_final if final else self.best_steady
        size = abs(reward) if reward != 0.0 else inf
        if self.worst <= worth <= record and size >= self.unit:
            return
        if final:
            self.best_final = max(record, worth)
        else:
            self.best_steady = max(record, worth)
        self.worst, self.unit = min(self.worst, worth), min(self.unit, size)
        best = max(self.best_final, self.best_steady)
        if best > 0.0:
            self.stake = max(1.0 - max(self.worst, 0.0) / best, 1e-6)
            self.optimism = max(
                self.best_final * (1.0 + _FINAL_MARGIN * self.stake),
                self.best_steady * (1.0 + _STEADY_MARGIN * self.stake),
            )
        elif self.unit < inf:  # With only costs, 0 is optimistic already, unless idling is free.
            self.optimism = 100.0 * self.unit if self.best_steady == 0.0 else 0.0


@dataclass(slots=True, kw_only=True)
class Optimism(Decisive):
    """See the module."""

    prospects: Prospects
    scores: Setting[Buffer]
    noise: float = 0.0  # A running mean of the squared errors that reversed.
    luck: float = 0.0
    visits: Buffer = per_state(0.0)
    values: Buffer = per_pair(0.0)
    novelty: Buffer = per_pair(1.0)
    tries: Buffer = per_pair(0.0)
    rarity: Buffer = per_pair(1.0)  # 1 / sqrt(tries + 1), kept to save time.
    blows: Buffer = per_pair(0.0)
    reversals: Buffer = per_pair(0.0)
    signs: Buffer = declared(0, "state", "action", dtype=np.int8)

    def choose(self, values: Buffer, legal: Sequence[int], state: int) -> int:
        self.score(values, legal, state)
        return self.pick_best(self.scores, legal)

    def weigh(self, values: Buffer, legal: Sequence[int], state: int) -> None:
        self.score(values, legal, state)
        self.weigh_best(self.scores, legal, 0.0)

    def score(self, q: Buffer, legal: Sequence[int], state: int) -> None:
        """Fill `scores`. The allowance grows slowly with the state's visits."""
        values, novelty = self.values[state], self.novelty[state]
        rarity, blows = self.rarity[state], self.blows[state]
        growth, optimism = sqrt(sqrt(self.visits[state] + 1.0)), self.prospects.optimism
        for action in legal:
            hope, value = values[action] + optimism * novelty[action], q[action]
            allowance = growth * rarity[action] * (self.luck + blows[action])
            self.scores[action] = (hope if hope > value else value) + allowance

    def learn(self, step: Step, rule: Any) -> None:
        """Move the pair's value and novelty by SARSA's rule."""
        state, action, prospects = step.state, step.action, self.prospects
        prospects.notice(step.reward, step.terminated, rule.gamma)
        values, novelty, rarity = self.values[state], self.novelty[state], self.rarity[state]
        error = step.reward - values[action]
        fading = _DOUBT * prospects.stake * rarity[action] * rarity[action] - novelty[action]
        if not step.terminated:
            # With no costs, only a discount makes arriving better than going round in circles.
            gamma = rule.gamma if prospects.worst < 0.0 else min(rule.gamma, 0.999)
            error += gamma * self.future(step, rule.legal[step.next_state])
            ahead = self.novelty[step.next_state][step.next_action]
            fading += min(gamma, _FAR) * (1.0 - _FADE * prospects.stake) * ahead
        alpha = self.weigh_surprise(step, error + prospects.optimism * fading)
        values[action] += alpha * error
        novelty[action] += alpha * fading
        self.visits[state] += 1.0
        tries = self.tries[state]
        tries[action] += 1.0
        rarity[action] = 1.0 / sqrt(tries[action] + 1.0)

    def future(self, step: Step, legal: Sequence[int]) -> float:
        """Return the value of (S', A'), with part of what A' gave up to explore."""
        values, novelty = self.values[step.next_state], self.novelty[step.next_state]
        optimism, best = self.prospects.optimism, -inf
        for action in legal:
            hope = values[action] + optimism * novelty[action]
            best = hope if hope > best else best
        value: float = values[step.next_action]
        shortfall: float = best - (value + optimism * novelty[step.next_action])
        return value + _PARDON * shortfall

    def weigh_surprise(self, step: Step, surprise: float) -> float:
        """Return the step size for an error of hope. Those of one sign are news; others, noise."""
        state, action, tiny = step.state, step.action, 1e-30 * self.prospects.unit
        signs, reversals, blows = self.signs[state], self.reversals[state], self.blows[state]
        sign = (surprise > 0.0) - (surprise < 0.0)
        reverses = sign * signs[action] < 0
        signs[action] = sign if sign else signs[action]
        reversals[action] += reverses * (_FINAL_REVERSAL if step.terminated else 1.0)
        ratio = STEP_SCALE / (STEP_SCALE + reversals[action])
        alpha = sqrt(ratio * sqrt(ratio))
        if tiny < inf:  # It keeps fading numbers out of the slow subnormal range.
            sample = reverses * surprise + tiny
            self.noise += _NOISE_RATE * (sample * sample - self.noise)
            self.luck = _LUCK * sqrt(self.noise)
        unlucky = step.terminated and surprise < 0.0 and self.tries[state][action] > 0.0
        blow = blows[action] + alpha * ((-_BLOW * surprise if unlucky else 0.0) - blows[action])
        blows[action] = blow if blow >= tiny else 0.0
        return alpha

    def cost(self) -> int:
        return 30 + 4 * len(self.scores)
