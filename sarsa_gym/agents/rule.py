"""The base of every learning rule. The rules themselves are in `algorithms/`."""

from dataclasses import dataclass, fields
from typing import Any, ClassVar, Self

import numpy as np

from sarsa_gym.agents.exploration import Explorer
from sarsa_gym.agents.rates import Clock, Rate
from sarsa_gym.core.protocol import Buffer, Constant, Step

DIVERGED = (
    "the action values are diverging, so learning stopped; lower alpha, lam or gamma, "
    "use replacing traces, or scale the rewards down"
)


@dataclass(slots=True)
class Trail:
    """The state-action pairs of this episode that still await credit.

    Each has a number: its reward under n-step returns, or its eligibility trace.
    """

    states: Buffer
    actions: Buffer
    numbers: Buffer
    size: int = 0
    last_value: float = 0.0  # Q(S', A') as the previous step saw it.
    reached: int = -1  # Where a user's own loop has got to.

    @classmethod
    def with_room_for(cls, pairs: int) -> Self:
        """Return an empty trail."""
        states, actions = np.zeros((2, pairs), np.int64)
        return cls(states.data, actions.data, np.zeros(pairs).data)

    def put(self, position: int, state: int, action: int, number: float) -> None:
        """Overwrite one entry."""
        self.states[position] = state
        self.actions[position] = action
        self.numbers[position] = number


@dataclass(slots=True)
class Rule:
    """A kernel class that learns from steps. A subclass supplies `update`."""

    # SARSA's target needs A' before the update. Other rules do better to choose after it.
    needs_next_action: ClassVar[bool] = False

    q: Buffer  # q[state][action]
    legal: Buffer  # legal[state] lists the actions that the last mask allowed.
    n_actions: Constant
    gamma: float
    alpha: Rate
    explorer: Explorer
    clock: Clock
    trail: Trail

    def update(self, step: Step) -> None:
        """Learn from one step."""
        raise NotImplementedError

    def nudge(self, state: int, action: int, target: float) -> None:
        """Q(S, A) <- Q(S, A) + alpha * (target - Q(S, A))."""
        values = self.q[state]
        value = values[action]
        error = target - value
        alpha = self.alpha.use(self.clock, state * self.n_actions + action, error)
        value += alpha * error
        if not (value > -1e300 and value < 1e300):
            raise FloatingPointError(DIVERGED)
        values[action] = value

    def choose(self, state: int) -> int:
        """Draw an action from the exploring policy."""
        return self.explorer.choose(self.q[state], self.legal[state], self.clock, state)

    def expected_value(self, state: int) -> float:
        """Return the mean of Q(state, .) under the exploring policy."""
        values, legal = self.q[state], self.legal[state]
        self.explorer.weigh(values, legal, self.clock, state)
        total = 0.0
        for action in legal:
            total += self.explorer.probabilities[action] * values[action]
        return total

    def own_fields(self) -> dict[str, Any]:
        """Return the numbers and arrays that a subclass has added, so that they are saved too."""
        added = {
            field.name: getattr(self, field.name) for field in fields(self)[len(fields(Rule)) :]
        }
        return {k: v for k, v in added.items() if isinstance(v, np.ndarray | int | float)}

    def restartable(self) -> bool:
        """Say whether the table, the clock and the trail hold all that the rule learns."""
        return not self.own_fields()

    def step_cost(self) -> int:
        """Bound the work of each of the next few thousand steps, in values touched."""
        return self.n_actions + min(len(self.trail.states), self.trail.size + 8192)

    def begin_run(self) -> int:
        """Forget any unfinished episode, and return a seed for the env."""
        self.trail.size = 0
        return int(self.explorer.rng.random() * 2.0**53)

    def observe(self, step: Step) -> None:
        """Learn from `step`, and set its `next_action` unless the episode is over."""
        if self.needs_next_action and not (step.terminated or step.next_action_given):
            step.next_action = self.choose(step.next_state)
        self.update(step)
        self.clock.steps += 1
        if step.terminated or step.truncated:
            self.clock.episodes += 1
            self.trail.size = 0
        elif not (self.needs_next_action or step.next_action_given):
            step.next_action = self.choose(step.next_state)
