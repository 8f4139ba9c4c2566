"""Q-learning (Watkins, 1989; Sutton and Barto, section 6.5)."""

from sarsa_gym.agents.agent import Agent
from sarsa_gym.agents.exploration import greedy
from sarsa_gym.agents.rule import Rule
from sarsa_gym.core.protocol import Step


class QLearningRule(Rule):
    """Q(S, A) moves towards R + gamma * (the largest legal Q(S', .))."""

    def update(self, step: Step) -> None:
        future = 0.0
        if not step.terminated:
            values = self.q[step.next_state]
            best, _ = greedy(values, self.legal[step.next_state])
            future = values[best]
        self.nudge(step.state, step.action, step.reward + self.gamma * future)


class QLearning(Agent, algorithm="q_learning"):
    """Learns the values of the greedy policy, whatever it plays. See `Agent`."""

    rule_type = QLearningRule
