"""Planning on counted outcomes (certainty equivalence; Sutton and Barto, section 8.4)."""

from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from sarsa_gym.agent.agent import Agent
from sarsa_gym.agent.settings import Settings
from sarsa_gym.exploration.explorers import Explorer
from sarsa_gym.kernels.protocols import Step
from sarsa_gym.learner.rule import Rule
from sarsa_gym.mdp.mdp import TabularMDP
from sarsa_gym.planning.answer import EmpiricalModel, Outcomes
from sarsa_gym.planning.changing_masks import ChangingMasks
from sarsa_gym.planning.optimism import FAR, Optimism
from sarsa_gym.runner.logs import Recording
from sarsa_gym.util.arrays import Floats
from sarsa_gym.values.table import Table


@dataclass(slots=True, kw_only=True)
class CountingRule(Rule):
    """Counts each step, and lets the explorer plan. The table is filled when someone looks."""

    explorer: Optimism
    answered: bool = True
    logged: bool = False  # Whether any step came from a log.
    plans: bool = True  # A log's steps need no exploring, so planning can wait for real ones.
    log_has_masks: bool = False  # If not, any that come with it only hide what it lacks.

    def update(self, step: Step) -> None:
        if not step.terminated and (self.plans or self.log_has_masks):
            self.explorer.masks.count(step.next_state, self.legal[step.next_state])
        self.explorer.absorb(step, self.legal, self.plans)
        self.answered = False


class _Answers(Table):
    def allow(self, state: int, action: int) -> None:
        """An action has no value until it has been tried."""


class PlannerSettings(Settings):
    """The shared settings, of which it uses `gamma`, `ties` and `use_action_mask`."""

    def default_alpha(self) -> None:
        return None


class Planner(Agent, algorithm="planner"):
    """Learns a model of the task, and solves it. It needs far fewer steps than SARSA. See `Agent`.

    Its `q` holds the model's optimal values, and -inf for an action that it has not tried.
    """

    rule_type, settings_type, table_type = CountingRule, PlannerSettings, _Answers
    unused_settings = ("alpha", "epsilon", "temperature", "initial_q", "planning_steps")

    def make_explorer(self, **parts: Any) -> Explorer:
        return Optimism(
            **parts,
            random_ties=self.settings.ties == "random",
            gamma=min(self.settings.gamma, FAR),
            scores=np.zeros(len(parts["probabilities"])).data,
        )

    def model(self) -> TabularMDP:
        """Return what it has learned of the task. States are the rows of `q`.

        An outcome pays its mean reward, and an action that was never tried is masked. A state
        never acted in has one action, which stays there and pays a step's mean cost, if any.
        A state whose mask changes has a further state for each mask, and moves lead to those.
        """
        if not self.steps:
            raise ValueError("this planner has no model yet; call learn or learn_from first")
        outcomes, masks = self._counts()
        model = EmpiricalModel(outcomes, np.arange(len(self.visits))).model
        return model if masks is None else masks.within(model).split(model)

    def learn_from(self, transitions: Any, **how: Any) -> None:
        """Count the steps of a log. See `Agent.learn_from`."""
        self._rule.plans = False
        try:
            super().learn_from(transitions, **how)
        finally:
            self._rule.plans = True

    @property
    def _rule(self) -> CountingRule:
        return cast(CountingRule, self.rule)

    def _counts(self) -> tuple[Outcomes, ChangingMasks | None]:
        explorer = self._rule.explorer
        return Outcomes.of(explorer.counts), ChangingMasks.of(explorer.masks)

    def _writable(self, values: Floats) -> Floats:
        values.flags.writeable = values.base is None  # The next answer would undo a change.
        return values

    def _needs_table(self, settings: Settings) -> str:
        return type(self).__name__

    def _refresh(self) -> None:
        if not (rule := self._rule).answered:
            with self.runner.at_rest():
                (outcomes, masks), q = self._counts(), self._table("q")[0].q.array
                model = EmpiricalModel(outcomes, masks=masks)
                model.write(q, self.settings.gamma, pessimistic=rule.logged)
                rule.answered = True

    def _arranged(self, recording: Recording) -> Recording:
        """Add each outcome's rewards in order of size, so that the log's order changes no bit."""
        log, rule = recording.log, self._rule
        rule.logged, rule.log_has_masks = True, len(recording.masks) > 1
        outcome = np.where(log.terminated, -1, log.next_state), recording.columns, log.state
        rewards = np.empty(len(log))
        rewards[np.lexsort(outcome)] = log.reward[np.lexsort((log.reward, *outcome))]
        return recording._replace(log=replace(log, reward=rewards))
