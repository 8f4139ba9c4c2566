"""Scoring a learned table against the model, with no sampling noise."""

import math
from dataclasses import dataclass, replace
from typing import Any

import gymnasium as gym
import numpy as np

from sarsa_gym import solver
from sarsa_gym.agents.agent import Agent
from sarsa_gym.agents.prediction import greedy_policy
from sarsa_gym.core import checks
from sarsa_gym.core.protocol import Ints
from sarsa_gym.core.wrappers import time_limit
from sarsa_gym.models.mdp import TabularMDP


@dataclass(frozen=True)
class Score:
    """A greedy policy beside the optimum. Returns are undiscounted, and NaN where undefined."""

    exact_return: float
    optimal_return: float
    optimal_states: int | None  # Those where its action is optimal at the agent's gamma.
    states: int  # Those where some episode asks for an action.
    loops: bool  # Whether an episode could go on for ever without a time limit.


class Judge:
    """Scores agents on one model under one time limit."""

    def __init__(self, mdp: TabularMDP, horizon: int | None) -> None:
        self.mdp, self.horizon = mdp, horizon
        self._unmasked: TabularMDP | None = None

    @classmethod
    def of(cls, env: gym.Env[Any, Any], max_episode_steps: int | None = None) -> "Judge":
        """Return the judge for `env`, or raise ValueError if its model is not known."""
        mdp = TabularMDP.from_env(env)
        horizon = min(
            time_limit(env) or checks.UNLIMITED,
            checks.limit("max_episode_steps", max_episode_steps),
        )
        return cls(mdp, None if horizon == checks.UNLIMITED else horizon)

    def policy(self, agent: Agent) -> Ints:
        """Return the action that `evaluate` would play in each state."""
        return greedy_policy(agent.q, self._model_for(agent).legal)

    def exact_return(self, agent: Agent) -> float:
        """Return the greedy policy's expected return."""
        mdp, policy = self._model_for(agent), self.policy(agent)
        try:
            return solver.policy_value(mdp, policy, gamma=1, horizon=self.horizon).start_value
        except ValueError:
            return math.nan

    def optimal_return(self) -> float:
        """Return the best expected return of any policy."""
        try:
            return solver.solve(self.mdp, gamma=1, horizon=self.horizon).start_value
        except ValueError:
            return math.nan

    def optimal_states(self, agent: Agent) -> int | None:
        """Count the live states where the greedy action is optimal, unless there is no optimum."""
        mdp = self._model_for(agent)
        try:
            best = solver.solve(mdp, gamma=agent.settings.gamma)
        except ValueError:
            return None
        chosen = best.q[np.arange(mdp.n_states), self.policy(agent)]
        # Each state is judged on its own scale. The typical one covers values that cancel to 0.
        typical = np.median(np.nan_to_num(abs(best.v[self.mdp.live]), posinf=0))
        return int(np.isclose(chosen, best.v, rtol=1e-9, atol=1e-13 * typical)[self.mdp.live].sum())

    def score(self, agent: Agent) -> Score:
        """Return all the figures."""
        loops = solver.never_ends(self._model_for(agent), self.policy(agent))
        states = int(self.mdp.live.sum())
        return Score(
            self.exact_return(agent),
            self.optimal_return(),
            self.optimal_states(agent),
            states,
            loops,
        )

    def _model_for(self, agent: Agent) -> TabularMDP:
        if agent.settings.use_action_mask or self.mdp.masks is None:
            return self.mdp
        self._unmasked = self._unmasked or replace(self.mdp, masks=None)
        return self._unmasked


def score(agent: Agent, env: gym.Env[Any, Any], *, max_episode_steps: int | None = None) -> Score:
    """Return the exact expected return of the agent's greedy policy on `env`, and the optimum."""
    agent.check_env(env)
    return Judge.of(env, max_episode_steps).score(agent)
