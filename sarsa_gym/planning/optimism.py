"""The Planner's explorer. When it does not cover, it is greedy on optimistic values of the counts.

A changed value is passed back to the states that lead to it, by small backups (van Seijen and
Sutton, 2013) from a queue. Each step does a fixed amount of that, and the next carries on.
docs/exploration.md has the equations.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import inf, sqrt

from sarsa_gym.exploration.coverage import Coverage
from sarsa_gym.exploration.explorers import Maximising
from sarsa_gym.kernels.fields import Buffer, Setting, declared, per_pair, per_state
from sarsa_gym.kernels.protocols import LegalActions, Step
from sarsa_gym.planning.counts import NONE, Counts
from sarsa_gym.planning.mask_counts import MaskCounts

FAR = 0.99  # Optimism looks no further ahead than this discount.
_BUDGET = 48  # Outcomes refreshed, plus actions rated, in one step.
_TOLERANCE = 0.007  # A smaller relative change in a state's value waits for that state's turn.


@dataclass(slots=True, kw_only=True)
class Queue:
    """States, first in and first out, and each at most once."""

    ring: Buffer = declared(0, "state", indexes="state")  # ring[s] is the state behind s.
    waiting: Buffer = per_state(False, bool)
    ends: Buffer = declared(NONE, "two", indexes="state")

    def push(self, state: int) -> None:
        if not self.waiting[state]:
            if self.ends[0] == NONE:
                self.ends[0] = state
            else:
                self.ring[self.ends[1]] = state
            self.ends[1], self.waiting[state] = state, True

    def pop(self) -> int:
        """Return the first, or NONE."""
        state: int = self.ends[0]
        if state != NONE:
            self.ends[0] = NONE if state == self.ends[1] else self.ring[state]
            self.waiting[state] = False
        return state


@dataclass(slots=True, kw_only=True)
class Optimism(Maximising):
    """Early on, each pair is credited with a fraction of a try that returned `v_max`."""

    gamma: Setting[float]
    scores: Setting[Buffer]
    reward_factor: Setting[float] = 3.0  # `v_max` is this many times `r_max`,
    cost_factor: Setting[float] = 0.7  # or else this many times the cost of never arriving.
    prior_scale: Setting[float] = 0.04  # `prior` is this times the root of a mean pair's tries.
    prior_steps: Setting[float] = 25_000.0  # After these steps,
    prior_steps_per_pair: Setting[float] = 10.0  # and these, only covering looks further.
    counts: Counts = field(default_factory=Counts)
    masks: MaskCounts = field(default_factory=MaskCounts)
    coverage: Coverage = field(
        default_factory=lambda: Coverage(share=0.03, per_pair_tried=0.0, per_root_step=30.0)
    )
    queue: Queue = field(default_factory=Queue)
    r_max: float = 0.0  # The largest reward. One that could repeat counts for ever.
    endless: float = 0.0  # The mean reward of steps that did not terminate, counted for ever.
    v_max: float = 0.0
    prior: float = 0.0
    rewards: int = 0
    met: Buffer = per_state(False, bool)
    order: Buffer = declared(0, "state", indexes="state")  # The states met, oldest first.
    turn: Buffer = declared(0, "two", counts="state")  # Whose turn it is, and of how many.
    cursor: Buffer = declared(NONE, "one", indexes="entry")  # The next outcome to refresh.
    values: Buffer = per_state(0.0)
    told: Buffer = per_state(0.0)  # The value that its predecessors last heard of.
    totals: Buffer = per_pair(0.0)  # Of R + gamma * V(S'), over its tries.
    onward: Buffer = declared(0.0, "entry")  # An outcome's gamma * V(S'), as `totals` has it.

    def choose(self, values: Buffer, legal: Sequence[int], state: int) -> int:
        if self.coverage.covering:
            return self.pick_best(self.coverage.novelty[state], legal)
        self.score(legal, state)
        return self.pick_best(self.scores, legal)

    def weigh(self, values: Buffer, legal: Sequence[int], state: int) -> None:
        self.score(legal, state)
        self.weigh_best(self.scores, legal, 0.0)

    def score(self, actions: Sequence[int], state: int) -> float:
        """Put some actions' optimistic values in `scores`, and return the best."""
        tries, totals, best = self.counts.tries[state], self.totals[state], -inf
        for action in actions:
            value = self.v_max
            if tries[action]:
                value = (totals[action] + self.prior * value) / (tries[action] + self.prior)
            self.scores[action], best = value, max(best, value)
        return best

    def absorb(self, step: Step, legal: LegalActions, played: bool) -> None:
        """Count a step. Plan too if it was `played`, and is not a log's."""
        outcome, after = self.counts.count(step), step.next_state
        step.exploring = self.coverage.covering and played
        self.coverage.count(step)
        if step.exploring:
            self.coverage.learn(step, legal, 1.0)
        self.update_v_max(step)
        if self.counts.times[outcome] == 1:
            self.onward[outcome] = 0.0
        self.totals[step.state][step.action] += step.reward + self.onward[outcome]
        self.meet(step.state, legal)
        if not step.terminated:
            if self.met[after] or not step.truncated:
                self.meet(after, legal)
            else:  # If time always runs out there, `v_max` would draw the agent for ever.
                self.values[after] = self.endless
            self.refresh(outcome)
        if played:
            self.plan(legal)

    def update_v_max(self, step: Step) -> None:
        """Take in a step's reward."""
        worth = step.reward
        if not step.terminated:
            worth /= 1.0 - self.gamma
            self.rewards += 1
            self.endless += (worth - self.endless) / self.rewards
        self.r_max = max(self.r_max, worth)
        # Until a reward is seen, any positive number would do.
        self.v_max = max(self.reward_factor * self.r_max, -self.cost_factor * self.endless, 1e-200)
        steps, pairs = self.coverage.steps, self.coverage.pairs
        early = steps < self.prior_steps + self.prior_steps_per_pair * pairs
        self.prior = self.prior_scale * sqrt(steps / pairs) if early else 0.0

    def meet(self, state: int, legal: LegalActions) -> None:
        """Rate a state in which the agent acts, and have its predecessors told."""
        if not self.met[state]:
            self.order[self.turn[1]], self.met[state] = state, True
            self.turn[1] += 1
        self.rate(state, legal)
        self.queue.push(state)

    def plan(self, legal: LegalActions) -> None:
        """Pass changed values back until the budget is spent. Each state also has its turn."""
        self.turn[0] = (self.turn[0] if self.turn[0] else self.turn[1]) - 1
        self.told[self.order[self.turn[0]]] = -inf
        self.queue.push(self.order[self.turn[0]])
        budget, outcome = _BUDGET, self.cursor[0]
        while budget > 0:
            if outcome != NONE:
                self.refresh(outcome)
                self.queue.push(self.counts.states[outcome])
                budget, outcome = budget - 1, self.counts.next_in[outcome]
                continue
            state = self.queue.pop()
            if state == NONE:
                break
            value = self.rate(state, legal)
            if abs(value - self.told[state]) > _TOLERANCE * abs(value):
                self.told[state], outcome = value, self.counts.way_in[state]
            budget -= len(self.scores)
        self.cursor[0] = outcome

    def rate(self, state: int, legal: LegalActions) -> float:
        """Set a state's value to that of its best legal action, and return it."""
        if self.masks.kinds[state] > 1:
            self.score(range(len(self.scores)), state)
            value = self.masks.mean_best(state, self.scores)
        else:
            value = self.score(legal[state], state)
        self.values[state] = value
        return value

    def refresh(self, outcome: int) -> None:
        """Replace one outcome's share of its pair's total."""
        counts, old = self.counts, self.onward[outcome]
        new = self.onward[outcome] = self.gamma * self.values[counts.next_states[outcome]]
        state, action = counts.states[outcome], counts.actions[outcome]
        self.totals[state][action] += (new - old) * counts.times[outcome]

    def entries(self) -> int:
        return self.counts.entries()

    def most_entries(self) -> int:
        return self.counts.most_entries()

    def cost(self) -> int:
        return 10 * (_BUDGET + 3 * len(self.scores))
