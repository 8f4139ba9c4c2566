"""The default explorer of a table. docs/exploration.md has the equations, and why each is there."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from sarsa_gym.exploration.coverage import Coverage
from sarsa_gym.exploration.explorers import Learning, Maximising, greedy
from sarsa_gym.exploration.mean_rewards import MeanRewards
from sarsa_gym.kernels.fields import Buffer, Setting, declared, out_of_line
from sarsa_gym.kernels.protocols import Step

NEARLY_ONE = 0.9999
_MOST_REPLAYED = 10_000


@dataclass(slots=True, kw_only=True)
class Stretch:
    """The covering steps that wait to be replayed."""

    size: Buffer = declared(0, "one", counts="entry")
    states: Buffer = declared(0, "entry", indexes="state")
    actions: Buffer = declared(0, "entry", indexes="action")
    rewards: Buffer = declared(0.0, "entry")
    next_states: Buffer = declared(0, "entry", indexes="state")
    terminated: Buffer = declared(False, "entry")
    truncated: Buffer = declared(False, "entry")

    def push(self, step: Step) -> None:
        at = self.size[0]
        self.states[at], self.actions[at], self.rewards[at] = step.state, step.action, step.reward
        self.next_states[at], self.size[0] = step.next_state, at + 1
        self.terminated[at], self.truncated[at] = step.terminated, step.truncated

    def pop(self, step: Step) -> None:
        """Move the latest into `step`."""
        at = self.size[0] = self.size[0] - 1
        step.state, step.action, step.reward = self.states[at], self.actions[at], self.rewards[at]
        step.next_state = self.next_states[at]
        step.terminated, step.truncated = self.terminated[at], self.truncated[at]

    def entries(self) -> int:
        return int(self.size[0])

    def most_entries(self) -> int:
        return _MOST_REPLAYED


@dataclass(slots=True, kw_only=True)
class Alternating(Maximising):
    """Each stretch of play is greedy on Q, or else covers. Either way, Q is the greedy policy's."""

    gamma: Setting[float]
    averages: Setting[bool]
    replays: Setting[bool]
    guesses: Setting[bool]
    hurries: Setting[bool]
    best_cost: Setting[float] = 1.0  # What covering is charged for a state's best action,
    worst_cost: Setting[float] = 3.0  # and for its worst.
    coverage: Coverage = field(default_factory=lambda: Coverage(covering=True))
    paid: MeanRewards = field(default_factory=MeanRewards)
    stretch: Stretch = field(default_factory=Stretch)
    alone: Setting[Step] = field(default_factory=Step)
    mean_reward: float = 0.0  # Of the steps that did not terminate,
    rewards: int = 0  # of which there were so many.
    choices: int = 0  # Those that a user has asked for, and has yet to hand back as A'.
    leads: bool = True  # False while the actions are a log's, or a user's own.

    def choose(self, values: Buffer, legal: Sequence[int], state: int) -> int:
        self.choices += 1
        if self.coverage.covering:
            return self.pick_best(self.coverage.novelty[state], legal)
        return self.pick_best(values, legal)

    def weigh(self, values: Buffer, legal: Sequence[int], state: int) -> None:
        self.weigh_best(values, legal, 0.0)

    def teach(self, step: Step, rule: Learning) -> None:
        if step.next_action_given:
            self.leads, self.choices = self.choices > 0, max(self.choices - 1, 0)
        elif not step.terminated:
            self.leads, self.choices = True, 0
        if self.guesses:
            self.guess(step, rule)
        reward, step.exploring = step.reward, self.coverage.covering and self.leads
        if self.averages:
            step.reward = self.paid.add(step)
        if step.exploring and (self.replays or self.may_stray(step, rule)):
            self.stretch.push(step)
            self.stretch.pop(self.alone)
            self.stretch.size[0] += self.replays  # That puts the step back.
            self.teach_alone(step.lane, rule)
        else:
            self.hurry(step, rule)
            rule.update(step)
        step.reward, ends = reward, self.coverage.count(step)
        if step.exploring:
            self.cover(step, rule)
        if ends or self.stretch.size[0] == _MOST_REPLAYED:
            self.replay(step.lane, rule)

    @out_of_line
    def cover(self, step: Step, rule: Learning) -> None:
        """Let covering learn. It pays more for poorer actions, and so tries them less often."""
        values, cost = rule.q[step.state], self.best_cost
        own = best = worst = values[step.action]
        for action in rule.legal[step.state]:
            best, worst = max(best, values[action]), min(worst, values[action])
        if best > own:
            cost += (self.worst_cost - cost) * (best - own) / (best - worst)
        self.coverage.learn(step, rule.legal, cost)

    def may_stray(self, step: Step, rule: Learning) -> bool:
        """Say whether the next action could be other than a greedy one."""
        legal = rule.legal[step.next_state]
        return not step.terminated and greedy(rule.q[step.next_state], legal)[1] < len(legal)

    def teach_alone(self, lane: int, rule: Learning) -> None:
        """Teach the step `alone` as if the episode stopped there, with a greedy A'."""
        step = self.alone
        step.lane, step.truncated, after = lane, not step.terminated, step.next_state
        if not step.terminated:
            step.next_action = greedy(rule.q[after], rule.legal[after])[0]
        self.hurry(step, rule)
        rule.update(step)
        rule.forget(lane)

    def replay(self, lane: int, rule: Learning) -> None:
        """Go through the stretch backwards, so that news travels its whole length at once."""
        while self.stretch.size[0]:
            self.stretch.pop(self.alone)
            self.cover(self.alone, rule)
            self.teach_alone(lane, rule)

    def guess(self, step: Step, rule: Learning) -> None:
        """A constant added to every reward then moves all values alike, from the first step."""
        if not step.terminated:
            self.rewards += 1
            self.mean_reward += (step.reward - self.mean_reward) / self.rewards
            # One gain may be luck, and a guess that is too high spreads where a low one does not.
            if self.mean_reward < 0.0 or (self.mean_reward > 0.0 and self.rewards > 1):
                self.fill(step.next_state, rule)
                if not self.coverage.tried[step.state][step.action]:
                    self.fill(step.state, rule)

    def fill(self, state: int, rule: Learning) -> None:
        """Give the untried pairs that still hold 0 the value of the mean reward for ever."""
        values = rule.q[state]
        for action in rule.legal[state]:
            if values[action] == 0.0 and not self.coverage.tried[state][action]:
                values[action] = self.mean_reward / (1.0 - self.gamma)

    def hurry(self, step: Step, rule: Learning) -> None:
        """With no discount at all, going round a free loop would be as good as arriving."""
        if self.hurries:
            rule.gamma = NEARLY_ONE if step.reward == 0.0 else self.gamma

    def cost(self) -> int:
        return 15 + 3 * len(self.probabilities)
