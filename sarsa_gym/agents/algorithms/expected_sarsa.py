"""Expected SARSA (van Seijen and others, 2009; Sutton and Barto, section 6.6)."""

from sarsa_gym.agents.agent import Agent
from sarsa_gym.agents.algorithms.n_step import NStepRule
from sarsa_gym.agents.rule import Rule
from sarsa_gym.core.protocol import Step


class ExpectedSarsaRule(Rule):
    """Q(S, A) moves towards R + gamma * (the mean of Q(S', .) under the exploring policy)."""

    def update(self, step: Step) -> None:
        future = 0.0 if step.terminated else self.expected_value(step.next_state)
        self.nudge(step.state, step.action, step.reward + self.gamma * future)


class NStepExpectedSarsaRule(NStepRule):
    """The target is n rewards and then that mean (section 7.2)."""

    def future(self, step: Step) -> float:
        return self.expected_value(step.next_state)


class ExpectedSarsa(Agent, algorithm="expected_sarsa"):
    """SARSA without the noise of drawing A', so it stands larger step sizes. See `Agent`."""

    rule_type = ExpectedSarsaRule
    n_step_rule_type = NStepExpectedSarsaRule
