"""The base of every learning rule. The rules themselves are in `algorithms/`."""

from dataclasses import dataclass
from typing import ClassVar

from sarsa_gym.exploration.explorers import Explorer, greedy
from sarsa_gym.kernels.fields import Constant, Setting
from sarsa_gym.kernels.protocols import ActionValues, LegalActions, State, Step
from sarsa_gym.kernels.stream import Stream
from sarsa_gym.schedules.rates import Clock
from sarsa_gym.values.credit import Credit
from sarsa_gym.values.protocol import ValueFunction


@dataclass(slots=True, kw_only=True)
class Rule:
    """A kernel class that learns from steps. A subclass supplies `target`, or else `update`.

    A field that a subclass adds is state. One that has a setting's name gets that setting's value.
    """

    # SARSA's target needs A' before the update. Other rules do better to choose after it.
    needs_next_action: ClassVar[bool] = False
    per_action: ClassVar[bool] = True  # Whether it learns Q, and not V.

    q: Setting[ActionValues]  # q[state][action]
    legal: LegalActions  # legal[state] lists the actions that the last mask allowed.
    n_actions: Constant
    gamma: Setting[float]
    values: ValueFunction
    credit: Credit
    explorer: Explorer
    clock: Clock
    rng: Stream

    def target(self, step: Step) -> float:
        """Return the one-step target of a step that did not terminate."""
        raise NotImplementedError("a rule needs a target method, or an update method")

    def update(self, step: Step) -> None:
        """Learn from one step. After termination nothing follows, so the target is the reward."""
        self.credit.assign(step, step.reward if step.terminated else self.target(step))

    def forget(self, lane: int) -> None:
        """Give no more credit to the pairs that an episode has played."""
        self.credit.forget(lane)

    def nudge(self, state: State, action: int, target: float) -> None:
        """Q(S, A) <- Q(S, A) + alpha * (target - Q(S, A))."""
        self.values.nudge(state, action, target)

    def narrated(
        self, state: State, action: int, target: float, old: float, new: float
    ) -> tuple[float, float, float]:
        """Return the target, the old value and the new that `on_update` is told of a `nudge`."""
        return target, old, new

    def best_value(self, state: State) -> float:
        """Return the largest legal Q(state, .)."""
        values = self.q[state]
        best: float = values[greedy(values, self.legal[state])[0]]
        return best

    def expected_value(self, state: State) -> float:
        """Return the mean of Q(state, .) under the exploring policy."""
        values, legal = self.q[state], self.legal[state]
        self.explorer.weigh(values, legal, state)
        total = 0.0
        for action in legal:
            total += self.explorer.probabilities[action] * values[action]
        return total
