"""The player that learns: it joins an explorer to a rule."""

from dataclasses import dataclass
from typing import Protocol

from sarsa_gym.exploration.explorers import Explorer
from sarsa_gym.kernels.fields import Buffer, Constant
from sarsa_gym.kernels.protocols import LegalActions, State, Step
from sarsa_gym.learner.legal import ListedActions
from sarsa_gym.learner.rule import Rule
from sarsa_gym.schedules.rates import Clock
from sarsa_gym.util.checks import ENV_SEEDS
from sarsa_gym.values.credit import NSteps
from sarsa_gym.values.table import Table

# Branch 0 of a seed is the stream that `env.reset(seed=seed)` takes, so the agent avoids it.
LEARNING_BRANCH, PREDICTION_BRANCH = 1, 2


class Planning(Protocol):
    """Learns from imagined steps, after each real one."""

    def plan(self, step: Step, rule: Rule) -> None:
        """Take in a real step, and let the rule learn from others."""

    def cost(self) -> int:
        """Return how many updates a step brings."""


@dataclass(slots=True)
class Learner:
    """A Player that acts by its explorer, learns by its rule, and keeps the clock."""

    rule: Rule
    explorer: Explorer
    legal: LegalActions
    clock: Clock
    dyna: Planning
    plans: Constant
    chooses_first: Constant  # The rule needs A' for its target.
    explorer_teaches: Constant
    explorer_learns: Constant

    def choose(self, state: State) -> int:
        """Draw an action from the exploring policy."""
        return self.explorer.choose(self.rule.q[state], self.legal[state], state)

    def observe(self, step: Step) -> None:
        """Learn from `step`, and set its `next_action` unless the episode is over."""
        rule, state = self.rule, step.next_state
        rule.values.visit(step, rule.gamma)
        if self.chooses_first and not (step.terminated or step.next_action_given):
            step.next_action = self.explorer.choose(rule.q[state], self.legal[state], state)
        if self.explorer_teaches:
            self.explorer.teach(step, rule)
        else:
            rule.update(step)
        self.clock.steps += 1
        if self.plans:
            self.dyna.plan(step, rule)
        # Other rules choose after the update. At a truncation, only an explorer can want A'.
        if not (self.chooses_first or step.terminated or step.next_action_given) and (
            self.explorer_learns or not step.truncated
        ):
            step.next_action = self.choose(state)
        if self.explorer_learns:
            self.explorer.learn(step, rule)
        if step.terminated or step.truncated:
            self.clock.episodes += 1
            rule.credit.forget(step.lane)

    def cut_off(self, step: Step) -> None:
        """Let the pairs that wait for n-step returns learn, with the value of an unplayed step."""
        credit, lane = self.rule.credit, step.lane
        if not (isinstance(credit, NSteps) and credit.sizes[lane]):
            return
        if credit.sizes[lane] == credit.most:  # The oldest has learned already.
            credit.remove(lane, credit.oldest[lane])
        last = credit.older[credit.oldest[lane]]
        future = credit.values.value(step.state, step.action if self.rule.per_action else 0)
        target = credit.weights[last] + credit.discount(last) * future
        again = Step(credit.states[last], credit.actions[last], truncated=True, lane=lane)
        credit.remove(lane, last)
        credit.assign(again, target)

    def see_mask(self, state: int, flags: Buffer) -> None:
        """For a table: take in a state's mask."""
        table: Table = self.rule.values  # type: ignore[assignment]
        legal: ListedActions = self.legal  # type: ignore[assignment]
        first = legal.counts[state] == table.visits[state] == 0
        for action in range(len(flags)):
            if flags[action]:
                table.allow(state, action)
            elif first:
                table.forbid(state, action)
        legal.note(state, flags)

    def draw_env_seed(self) -> int:
        """Return a seed for the env."""
        return int(self.rule.rng.random() * ENV_SEEDS)

    def cost(self) -> int:
        """Estimate the work of a step, in values touched."""
        update = (self.explorer.cost() + self.rule.credit.cost()) * self.rule.values.cost()
        return (8 + update) * self.dyna.cost()
