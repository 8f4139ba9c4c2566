"""The default linear function, which learns a state's value apart from its actions' advantages."""

import math
from dataclasses import dataclass

from sarsa_gym.kernels.fields import (
    Buffer,
    Constant,
    Setting,
    declared,
    out_of_line,
    read_only,
    view,
)
from sarsa_gym.kernels.protocols import State
from sarsa_gym.values.linear import LinearFunction
from sarsa_gym.values.protocol import DIVERGED


@dataclass(slots=True, kw_only=True)
class DuelingFunction(LinearFunction):
    """An error moves all of a state's values alike, and its actions apart by (taken - chance).

    That second part has a mean of 0, so a wrong state value cannot make an action look better.
    The mean error goes to `offset` alone. docs/features.md has the equations.
    """

    scheduled: Constant  # Whether `alpha` is the user's, and takes the place of `counts`.
    direction: Setting[Buffer]  # How the actions move apart.
    value_step: Setting[float] = 0.6  # A step size,
    value_updates: Setting[float] = 80.0  # and the count at which it falls.
    advantage_step: Setting[float] = 0.11
    advantage_updates: Setting[float] = 300.0
    baseline: Setting[float] = 1.0  # The weight of the chances in `direction`.
    exact_updates: Setting[float] = 10.0
    mean_step: Setting[float] = 0.003
    offset_step: Setting[float] = 0.04
    version: int = 1  # Changes with the weights, so that a state knows if its `q` still holds.
    mean_error: float = 0.0
    counts: Buffer = declared(0.0, "row", "two")  # A row's updates, and their surprise.

    def __getitem__(self, state: State) -> Buffer:
        if state["version"] != self.version or self.features.warm_up:
            self.evaluate(state)
            state["version"] = self.version
        return read_only(state["q"])

    def value(self, state: State, action: int) -> float:
        value: float = self[state][action]
        return value

    @out_of_line
    def nudge(self, state: State, action: int, target: float) -> float:
        error = target - self.value(state, action)
        if not abs(error) < 1e150:
            raise FloatingPointError(DIVERGED)
        active, rows, q = self.active(state, 0), view(state["rows"]), view(state["q"])
        if self.features.warm_up or len(active) == 0:
            return 0.0
        self.version += 1
        state["version"], before = self.version, q[action]
        shares = view(state["shares"])
        if state["exact"] and self.features.is_exact(rows[0]):
            if state["noisy"] and error != 0.0:
                self.counts[rows[0]][1] += 1.0
                error /= math.sqrt(1 + self.counts[rows[0]][1] / self.exact_updates)
            self.weights[rows[0]][action] += error
            q[action], shares[0] = before + error, 1.0
            return error
        self.mean_error += self.mean_step * (error - self.mean_error)
        self.offset += self.offset_step * self.mean_error
        error -= self.mean_error
        self.features.learn(view(state["numbers"]), action, error)
        surprise, direction = self.aim(state, action), self.direction
        values, scale = view(state["values"]), 1 / self.length(state)
        value_moved, advantage_moved = self.offset_step * self.mean_error, 0.0
        value_fall, advantage_fall = 1 / self.value_updates, 1 / self.advantage_updates
        for k in active:
            weights, counts = self.weights[rows[k]], self.counts[rows[k]]
            counts[0] += 1.0
            counts[1] += surprise
            if self.scheduled:
                value = self.alpha.use(rows[k], action, error)
                advantage = value * (self.advantage_step / self.value_step)
            else:
                value = self.value_step / math.sqrt(1 + counts[0] * value_fall)
                advantage = self.advantage_step / math.sqrt(1 + counts[1] * advantage_fall)
            shares[k] = values[k] * scale
            value, advantage = value * error * shares[k], advantage * error * shares[k]
            for other in range(len(direction)):  # With a length it cannot know, LLVM vectorises.
                weights[other] += value + advantage * direction[other]
            value_moved += value * values[k]
            advantage_moved += advantage * values[k]
        for other in range(len(q)):
            q[other] += value_moved + advantage_moved * direction[other]
        change: float = q[action] - before
        return change

    def aim(self, state: State, action: int) -> float:
        """Set `direction` to (taken - chance), and return the taken action's."""
        chances, direction, count = view(state["chances"]), self.direction, len(self.direction)
        total, legal = 0.0, view(state["legal"])
        for other in range(count):
            total += chances[other]
        if total == 0.0:  # The explorer has not said, so all count as equally likely.
            for n in range(state["n_legal"] if state["n_legal"] else count):
                chances[legal[n] if state["n_legal"] else n] = 1.0
                total += 1.0
        for other in range(count):
            direction[other] = (other == action) - self.baseline / total * chances[other]
        surprise: float = 1 - chances[action] / total
        return surprise

    def length(self, state: State) -> float:
        """Return the squared length of a state's features."""
        values, total = view(state["values"]), 0.0
        for k in self.active(state, 0):
            total += values[k] * values[k]
        return max(total, 1.0)
