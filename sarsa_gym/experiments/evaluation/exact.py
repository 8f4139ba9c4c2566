"""Scoring a policy against the model, with no sampling noise."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from sarsa_gym.agent.agent import Agent
from sarsa_gym.algorithms.prediction.agent import PredictingAgent
from sarsa_gym.experiments.evaluation import players
from sarsa_gym.experiments.evaluation.players import Player
from sarsa_gym.mdp import blackjack, solver, toy_text
from sarsa_gym.mdp.mdp import TabularMDP
from sarsa_gym.util import checks
from sarsa_gym.util.arrays import Bools, Floats, Ints
from sarsa_gym.util.wrappers import Env, time_limit

if TYPE_CHECKING:
    from sarsa_gym.mdp.solver.model import SparseModel
    from sarsa_gym.mdp.solver.scoring import PolicyChain

LOOPS = "the policy loops, so some episodes never end"
_MAX_QUICK_OUTCOMES = 2_000_000  # Solving a larger model would take minutes.


@dataclass(frozen=True, repr=False)
class Score:
    """A greedy policy beside the optimum. Returns are undiscounted, and NaN where undefined.

    Returns are under the env's time limit, and a task with no end has them only under one. It
    alone has the two rates, which are rewards per step in the long run. `optimal_states` counts
    the `states` in which the action is optimal, and `loops` says whether an episode could go on
    for ever without the limit.
    """

    exact_return: float | None
    optimal_return: float | None
    optimal_states: int | None
    states: int  # Those where some episode asks for an action.
    loops: bool
    reward_rate: float | None = None
    optimal_reward_rate: float | None = None
    stuck: bool = field(default=False, compare=False)  # It loops where ending would be better.

    def __repr__(self) -> str:
        parts = []
        if self.exact_return is not None:
            parts.append(f"return {self.exact_return:.5g} (optimum {self.optimal_return:.5g})")
        if self.reward_rate is not None:
            best = self.optimal_reward_rate
            parts.append(f"{self.reward_rate:.5g} reward a step (optimum {best:.5g})")
        if self.optimal_states is not None:
            parts.append(f"optimal in {self.optimal_states:,} of {self.states:,} states")
        return f"<Score: {', '.join(parts)}{f'; {LOOPS}' * self.stuck}>"


@dataclass(eq=False)
class ExactEvaluator:
    """Scores players on one model under one time limit."""

    mdp: TabularMDP
    horizon: int | None
    shape: tuple[int, ...] = ()  # Of the observations, if they are tuples.
    seen_as: Ints | None = None  # Each state's observation, by number, if some look alike.

    @classmethod
    def of(cls, env: Env, max_episode_steps: int | None = None) -> "ExactEvaluator":
        """Return the evaluator for `env`, or raise ValueError if its model is not known."""
        from gymnasium.envs.toy_text import BlackjackEnv

        limit = min(
            time_limit(env) or checks.UNLIMITED,
            checks.limit("max_episode_steps", max_episode_steps),
        )
        horizon = None if limit == checks.UNLIMITED else limit
        if type(core := toy_text.trusted_core(env)) is BlackjackEnv:
            mdp = blackjack.blackjack_model(bool(core.natural), bool(core.sab))
            return cls(mdp, horizon, blackjack.SHAPE, blackjack.SEEN_AS)
        return cls(TabularMDP.from_env(env), horizon)

    @cached_property
    def endless(self) -> bool:
        """Whether no policy can end an episode."""
        return not len(self.mdp.endings())

    @property
    def per_step(self) -> bool:
        """Whether nothing stops an episode, so that the two returns are rewards per step."""
        return self.horizon is None and self.endless

    @property
    def quick(self) -> bool:
        """Whether the model is small enough to score without being asked."""
        return len(self.mdp.rewards) <= _MAX_QUICK_OUTCOMES

    @cached_property
    def counted(self) -> Bools:
        """The states that ask for an action, less those that look like another."""
        return np.asarray(self.mdp.live & (self._rows == np.arange(self.mdp.n_states)))

    def observation(self, state: int) -> int | tuple[int, ...]:
        """Return what a player sees in a state."""
        seen = int(self._rows[state])
        return tuple(map(int, np.unravel_index(seen, self.shape))) if self.shape else seen

    def policy(self, player: Player) -> Ints:
        """Return the action played in each state. From Q values, it is the first best legal one."""
        n_states, n_actions = self._legal.shape
        if isinstance(player, Agent):
            masks = None if self.mdp.masks is None else self._legal
            seen = np.unravel_index(self._rows, self.shape) if self.shape else self._rows
            return np.asarray(player.predict(seen, action_masks=masks)[0], np.int64)
        if players.is_asked(player):
            return self._asked(player)
        table = players.read_array(player, self.shape or (n_states,), n_actions)[self._rows]
        return players.greedy(table, self._legal) if table.ndim == 2 else self._checked(table)

    def exact_return(self, player: Player) -> float:
        """Return the policy's expected return."""
        chain = self._chain(self.policy(player))
        return _or_nan(chain.rate if self.per_step else lambda: chain.total(self.horizon))

    def true_values(self, agent: PredictingAgent) -> Floats:
        """Return the exact values of the policy that an agent predicts. No time limit applies."""
        mdp = self.mdp if agent.settings.use_action_mask else self._unmasked
        chances = agent.chances(mdp.legal)[self._rows]
        return solver.policy_value(mdp, chances, gamma=agent.settings.gamma).v

    def error(self, v: Floats, truth: Floats) -> float:
        """Return the root mean square error over the states in which some episode acts."""
        errors = (v - truth)[self.counted]
        return math.sqrt(errors @ errors / len(errors))

    def optimal_actions(self, gamma: float, *, masked: bool = True) -> Bools:
        """Return (states, actions): which actions are optimal."""
        mdp = self.mdp if masked else self._unmasked
        best = self._best_rate if self.endless and gamma == 1 else solver.solve(mdp, gamma=gamma)
        # Each state is judged on its own scale. The typical one covers values that cancel to 0.
        typical = np.median(np.nan_to_num(abs(best.v[self.counted]), posinf=0))
        return np.isclose(best.q, best.v[:, None], rtol=1e-9, atol=1e-13 * typical)

    def optimal_return(self) -> float:
        """Return the best expected return of any policy."""
        if self.per_step:
            return self.optimal_rate()
        if self.horizon is None:
            return _or_nan(lambda: solver.solve(self.mdp, gamma=1).start_value)
        from sarsa_gym.mdp.solver import chains, horizons

        # A state that is walled in would lose at every step, and keep the values from settling.
        model = self._sparse.settled_at(~self.mdp.live, self._legal)
        v = horizons.backward_induction(model, 1.0, self.horizon)[0]
        return chains.from_start(self.mdp.start, v)

    def optimal_rate(self) -> float:
        """Return the best reward per step of any policy."""
        return _or_nan(lambda: self._best_rate.reward_rate)

    def score(self, player: Player, gamma: float | None = None) -> Score:
        """Return all the figures. `gamma` is the agent's, or else 1, unless given."""
        policy, masked = self.policy(player), True
        if isinstance(player, Agent):
            gamma = player.settings.gamma if gamma is None else gamma
            masked = player.settings.use_action_mask
        gamma = checks.number("gamma", 1 if gamma is None else gamma, 0, 1)
        chain = self._chain(policy)
        total = None if self.per_step else _or_nan(lambda: chain.total(self.horizon))
        best, loops = None if self.per_step else self.optimal_return(), chain.loops()
        # Where lasting is the goal, a loop pays, or else nothing does better.
        costly = total is not None and best is not None and not math.isclose(total, best)
        return Score(
            total,
            best,
            self._count_optimal(policy, gamma, masked=masked),
            int(self.counted.sum()),
            loops,
            _or_nan(chain.rate) if self.endless else None,
            self.optimal_rate() if self.endless else None,
            stuck=loops and costly and not self.endless and _or_nan(chain.rate) <= 0,
        )

    def _count_optimal(self, policy: Ints, gamma: float, *, masked: bool) -> int | None:
        try:
            optimal = self.optimal_actions(gamma, masked=masked)
        except ValueError:
            return None
        return int(optimal[np.arange(len(policy)), policy][self.counted].sum())

    def _asked(self, player: players.Asked) -> Ints:
        actions = self._legal.argmax(axis=1)
        for state in np.flatnonzero(self._unmasked.live).tolist():
            seen = self.observation(state)
            given = players.answer(player, seen)
            actions[state] = players.read_answer(given, seen, self._legal[state])
        return np.asarray(actions)

    def _checked(self, actions: np.ndarray) -> Ints:
        valid = players.is_column(actions, self.mdp.n_actions)
        if not valid.all() and (wrong := ~valid & self._unmasked.live).any():
            raise players.not_an_action(wrong.argmax(), actions[wrong.argmax()], self.mdp.n_actions)
        return np.where(valid, actions, 0).astype(np.int64)  # A terminal state's does not matter.

    def _chain(self, policy: Ints) -> "PolicyChain":
        from sarsa_gym.mdp.solver.scoring import PolicyChain

        return PolicyChain(self.mdp, self._sparse, policy)

    @cached_property
    def _sparse(self) -> "SparseModel":
        from sarsa_gym.mdp.solver.model import SparseModel

        return SparseModel.of(self.mdp)

    @cached_property
    def _rows(self) -> Ints:
        return np.arange(self.mdp.n_states) if self.seen_as is None else self.seen_as

    @cached_property
    def _legal(self) -> Bools:
        return self.mdp.legal

    @cached_property
    def _unmasked(self) -> TabularMDP:
        return self.mdp if self.mdp.masks is None else replace(self.mdp, masks=None)

    @cached_property
    def _best_rate(self) -> solver.RateSolution:
        return solver.solve_rate(self.mdp)


def score(
    agent: Player,
    env: Env,
    *,
    max_episode_steps: int | None = None,
    gamma: float | None = None,
) -> Score:
    """Return the exact expected return of a greedy policy on `env`, and the optimum.

    Args:
        agent: An agent, a Q array, an array of actions, or a function or a dict that gives an
            observation's action or Q values. Where a dict has nothing, the first action is played.
        env: An env whose model is known, or Blackjack.
        max_episode_steps: A time limit, beside the env's own.
        gamma: The discount at which `optimal_states` are counted. The default is the agent's, or 1.
    """
    if isinstance(agent := players.fitted(agent, env), Agent):
        agent.check_env(env)
    players.check_keys(agent, env)
    return ExactEvaluator.of(env, max_episode_steps).score(agent, gamma)


def _or_nan(figure: Callable[[], float]) -> float:
    try:
        return figure()
    except ValueError:
        return math.nan
