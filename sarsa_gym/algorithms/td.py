"""TD prediction: a given policy's state values (Sutton and Barto, 5.1, 6.1, 7.1, 7.4 and 12.9).

    target = V(S) + rho * (R + gamma * V(S') - V(S))

rho is the importance sampling ratio, which is 1 on-policy. n steps, Monte Carlo and traces are the
credits that control uses. V is kept as the first action's value.
"""

from dataclasses import dataclass
from typing import ClassVar

from sarsa_gym.algorithms.prediction.agent import PredictingAgent
from sarsa_gym.exploration.following import Following
from sarsa_gym.kernels.protocols import Step
from sarsa_gym.learner.rule import Rule


@dataclass(slots=True, kw_only=True)
class TDRule(Rule):
    """Moves V(S) towards R + gamma * V(S'), as far as the policy would have taken the step."""

    per_action: ClassVar[bool] = False
    explorer: Following

    def update(self, step: Step) -> None:
        action, next_action = step.action, step.next_action
        rho = self.explorer.ratio(self.legal[step.state], step.state, action)
        target = step.reward
        if not step.terminated:
            target += self.gamma * self.values.value(step.next_state, 0)
        baseline = (1.0 - rho) * self.values.value(step.state, 0) if rho != 1.0 else 0.0
        step.action = step.next_action = 0
        self.credit.assign(step, rho * target + baseline)
        step.action, step.next_action = action, next_action
        if self.explorer.off_policy and not (step.terminated or step.truncated):
            self.credit.reweigh(step.lane, rho, baseline)


class TD(PredictingAgent, algorithm="td"):
    """Learns `v`, the state values of a given policy. It takes the settings of `Agent` too.

    Args:
        env: An env or a vector env.
        policy: "random", an agent for its greedy policy, an action for each state, a row of
            chances for each, or a function or a dict that gives an observation's action or row.
        behaviour: The policy that plays, or that made a log, if it is another. It must try all
            that `policy` might.
        initial_v: What each value starts from, by default 0.
        n_steps: How many rewards to see before bootstrapping.
        lam: The trace decay of TD(lambda), by default 0. `trace` is by default "accumulating".
        monte_carlo: "first_visit" (or True) or "every_visit", to learn from whole returns.
    """

    rule_type = TDRule
