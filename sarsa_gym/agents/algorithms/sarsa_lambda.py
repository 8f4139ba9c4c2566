"""SARSA(lambda) (Sutton and Barto, section 12.7; true online: van Seijen and Sutton, 2014).

The trail holds the live traces. Each includes its step size, so alpha may vary by pair and time.
At each step, with the TD error d = R + gamma * Q(S', A') - Q(S, A):

    every trace z  <-  gamma * lambda * z,  and then (S, A)'s gets its visit
    every Q        <-  Q + z * d

True-online learning also lets earlier visits make up for the change in Q(S, A) since the last step.
"""

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from sarsa_gym.agents.agent import Agent
from sarsa_gym.agents.rule import DIVERGED, Rule, Trail
from sarsa_gym.agents.settings import Settings, setting
from sarsa_gym.core import checks
from sarsa_gym.core.protocol import Step

FADED = 1e-12  # A smaller trace is dropped, so that a step's cost does not grow with the table.
MAX_TRACES = 1_000_000
RUNAWAY = 1e9  # No sound value is this many times the largest reward.


@dataclass(slots=True)
class ReplacingRule(Rule):
    """Each pair moves by its trace times the TD error. A visit sets the trace to alpha."""

    needs_next_action = True
    lam: float
    largest_reward: float

    def visited(self, trace: float, alpha: float) -> float:
        """Return a pair's trace just after a visit."""
        return alpha

    def correction(self, value: float) -> float:
        """Return what earlier visits add to the TD error."""
        return 0.0

    def restartable(self) -> bool:
        return type(self) in TRACES.values()

    def update(self, step: Step) -> None:
        trail, value = self.trail, self.q[step.state][step.action]
        future = 0.0 if step.terminated else self.q[step.next_state][step.next_action]
        error, correction = step.reward + self.gamma * future - value, self.correction(value)
        self.largest_reward = max(self.largest_reward, abs(step.reward))
        if not abs(error) < RUNAWAY * self.largest_reward:
            raise FloatingPointError(DIVERGED)
        own, kept, fade = 0.0, 0, self.gamma * self.lam
        for position in range(trail.size):
            state, action = trail.states[position], trail.actions[position]
            trace = trail.numbers[position] * fade
            if state == step.state and action == step.action:
                own = trace
            elif trace > FADED and kept < MAX_TRACES - 1:
                self.q[state][action] += trace * (error + correction)
                trail.put(kept, state, action, trace)
                kept += 1
        alpha = self.alpha.use(self.clock, step.state * self.n_actions + step.action, error)
        own = self.visited(own, alpha)
        self.q[step.state][step.action] += own * error + (own - alpha) * correction
        trail.put(kept, step.state, step.action, own)
        trail.size, trail.last_value = kept + 1, future


class AccumulatingRule(ReplacingRule):
    """A visit adds alpha to the trace."""

    def visited(self, trace: float, alpha: float) -> float:
        return trace + alpha


class TrueOnlineRule(ReplacingRule):
    """Dutch traces and a correction, which together equal the online lambda-return algorithm."""

    def visited(self, trace: float, alpha: float) -> float:
        return trace + alpha * (1.0 - trace)

    def correction(self, value: float) -> float:
        return value - self.trail.last_value


TRACES = {
    "replacing": ReplacingRule,
    "accumulating": AccumulatingRule,
    "true_online": TrueOnlineRule,
}


@dataclass(frozen=True, eq=False)
class LambdaSettings(Settings):
    """The shared settings, and the two of SARSA(lambda)."""

    lam: float = setting(0.9, "trace decay, from 0 to 1 (sarsa_lambda)")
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

    settings_type = LambdaSettings

    def make_rule(self, **parts: Any) -> Rule:
        settings, table = self.settings, self.table
        assert isinstance(settings, LambdaSettings)
        parts["trail"] = Trail.with_room_for(
            min(table.observations.size * table.n_actions, MAX_TRACES)
        )
        scale = 1.0 + float(np.max(np.abs(settings.initial_q)))
        return TRACES[settings.trace](**parts, lam=settings.lam, largest_reward=scale)
