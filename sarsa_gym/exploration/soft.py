"""The default explorer of the default features. docs/features.md has the equations."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from sarsa_gym.exploration.cells import CellCoverage, Cells
from sarsa_gym.exploration.explorers import Explorer, Learning, greedy
from sarsa_gym.kernels.fields import Buffer, Constant, Setting, declared, out_of_line, view
from sarsa_gym.kernels.protocols import State, Step
from sarsa_gym.schedules.rates import Clock
from sarsa_gym.spaces.hashing import ABSENT

_STRETCH = 1000


@dataclass(slots=True, kw_only=True)
class SoftCovering(Explorer):
    """Softmax on the scale of the gaps between actions, with stretches that only cover.

    It covers as far as play repeats itself, since softmax then finds nothing new.
    """

    clock: Clock
    cells: Cells
    cuts: Constant  # Whether the credit would otherwise run on through covering steps.
    temperature: Setting[float] = 0.4  # In mean gaps. It falls
    cooling: Setting[float] = 0.125  # as this power of the steps.
    random_steps: Setting[float] = 500.0  # After so many, epsilon is a half.
    least_epsilon: Setting[float] = 0.005
    share: Setting[float] = 0.5  # Covering gets at most this share of the steps,
    power: Setting[float] = 16.0  # times this power of `repeat_rate`.
    tabular_above: Setting[float] = 0.9  # The `revisit_rate` at which a table may do better.
    coverage: CellCoverage = field(default_factory=CellCoverage)
    start: Buffer = declared(-1, "one", indexes="slot")  # The cell in which episodes begin.
    gap: float = 0.0  # The mean of (best Q - mean Q).
    revisit_rate: float = 0.0  # The share of recent steps whose pair was old,
    repeat_rate: float = 0.0  # and of those whose reward was also the same as the last.
    last_reward: float = 0.0
    informed: bool = False  # Whether a reward has differed, or an episode has terminated.
    searched: bool = False  # Whether that took until nearly all pairs were old.
    asked: bool = False  # Whether it has chosen since the last step, as it has not in a log.

    def exact(self) -> bool:
        """Say whether a table would do better, as the same few pairs keep coming."""
        needed = self.coverage.deterministic or self.searched
        return needed and self.cells.exact and self.revisit_rate > self.tabular_above

    def weigh(self, values: Buffer, legal: Sequence[int], state: State) -> None:
        steps, best, total = self.clock.steps, values[greedy(values, legal)[0]], 0.0
        temperature = self.temperature * self.gap * math.pow(1 + steps / 10_000, -self.cooling)
        epsilon = max(self.random_steps / (self.random_steps + steps), self.least_epsilon)
        if self.exact():
            temperature = epsilon = 0.0
        for action in legal:
            gap = min(best - values[action], 700 * temperature + 1e-297)
            self.probabilities[action] = math.exp(-gap / max(temperature, 1e-300))
            total += self.probabilities[action]
        for action in legal:
            share = self.probabilities[action] / total
            self.probabilities[action] = (1 - epsilon) * share + epsilon / len(legal)

    @out_of_line
    def choose(self, values: Buffer, legal: Sequence[int], state: State) -> int:
        self.note(values, legal, state)
        action, self.asked = self.draw(legal), True
        if state["continues"] or state["frozen"]:
            return action  # It is A'. While covering, `learn` then puts another in its place.
        self.start[0] = self.cell(state)
        self.begin_stretch(state)
        return self.cover(state, legal, -1) if state["covers"] else action

    def note(self, values: Buffer, legal: Sequence[int], state: State) -> None:
        """Weigh the actions, and tell the value function their chances."""
        best, gap, chances = values[greedy(values, legal)[0]], 0.0, view(state["chances"])
        for action in legal:
            gap += (best - values[action]) / len(legal)
        self.gap += 0.001 * (gap - self.gap)
        self.weigh(values, legal, state)
        for action in legal:
            chances[action] = self.probabilities[action]
        state["exact"], state["noisy"] = self.exact(), not self.coverage.deterministic

    def teach(self, step: Step, rule: Learning) -> None:
        state, after, truncated = step.state, step.next_state, step.truncated
        step.exploring = bool(state["covers"])
        if not (step.terminated or truncated or step.next_action_given):
            after["stretch"], after["covers"] = state["stretch"] - 1, state["covers"]
            if after["stretch"] <= 0:
                self.begin_stretch(after)
        cut = bool(self.cuts and after["covers"])
        step.truncated = truncated or cut
        rule.update(step)
        step.truncated = truncated
        if cut:
            rule.forget(step.lane)

    def learn(self, step: Step, rule: Learning) -> None:
        state, after = step.state, step.next_state
        cell = self.start[0] if step.terminated else self.cell(after)
        legal = rule.legal[after]
        outcome = (-2 if step.terminated else cell) + step.reward * 0.7071
        onward = 0.0 if cell == ABSENT else self.coverage.best(cell, legal)
        self.count(step, self.coverage.learn(self.cell(state), step.action, outcome, onward))
        if after["covers"]:
            step.next_action = self.cover(after, legal, step.action)
        elif step.next_action_given and self.asked and not step.terminated:
            self.note(rule.q[after], legal, after)
        self.asked = False

    def count(self, step: Step, old: bool) -> None:
        """Bring the measures of recent play up to date."""
        same, rate = step.reward == self.last_reward, max(1 / max(self.clock.steps, 1), 3e-4)
        self.revisit_rate += rate * (old - self.revisit_rate)
        self.repeat_rate += rate * ((old and same) - self.repeat_rate)
        if not self.informed and (step.terminated or not (same or self.clock.steps == 1)):
            self.informed, self.searched = True, self.revisit_rate > self.tabular_above
        self.coverage.covered += self.informed and step.exploring
        self.last_reward = step.reward

    def begin_stretch(self, state: State) -> None:
        """Decide whether to cover from here on."""
        share = self.share * math.pow(self.repeat_rate, self.power)
        due = self.coverage.covered + 1 < self.coverage.budget(self.clock.steps, share)
        state["covers"], state["stretch"] = due or not self.informed, _STRETCH

    def cover(self, state: State, legal: Sequence[int], last: int) -> int:
        """Return a covering action. Q plays no part in it."""
        chances = view(state["chances"])
        for action in legal:
            chances[action] = 0.0
        return self.coverage.choose(self.cell(state), legal, last, not self.cells.exact, self.rng)

    def cell(self, state: State) -> int:
        """Return a state's cell, which is looked up once."""
        if state["cell"] == 0:
            state["cell"] = self.cells.find(view(state["numbers"])) + 2
        return int(min(max(state["cell"] - 2, -1), len(self.cells.index.keys) - 1))
