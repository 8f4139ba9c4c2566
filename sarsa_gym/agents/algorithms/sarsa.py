"""SARSA (Rummery and Niranjan, 1994; Sutton and Barto, section 6.4)."""

from sarsa_gym.agents.agent import Agent
from sarsa_gym.agents.algorithms.n_step import NStepRule
from sarsa_gym.agents.rule import Rule
from sarsa_gym.core.protocol import Step


class SarsaRule(Rule):
    """Q(S, A) moves towards R + gamma * Q(S', A'), where A' is the action played next."""

    needs_next_action = True

    def update(self, step: Step) -> None:
        future = 0.0 if step.terminated else self.q[step.next_state][step.next_action]
        self.nudge(step.state, step.action, step.reward + self.gamma * future)


class NStepSarsaRule(NStepRule):
    """The target is n rewards and then Q(S', A') (section 7.2)."""

    needs_next_action = True

    def future(self, step: Step) -> float:
        value: float = self.q[step.next_state][step.next_action]
        return value


class Sarsa(Agent, algorithm="sarsa"):
    """Learns the values of the policy that it plays, exploration included. See `Agent`."""

    rule_type = SarsaRule
    n_step_rule_type = NStepSarsaRule
