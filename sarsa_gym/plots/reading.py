"""Turns an agent, a solution, or a student's own array or function into what a plot draws."""

import reprlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal, TypeAlias, TypeGuard, cast

import gymnasium as gym
import numpy as np

from sarsa_gym.agent.agent import Agent
from sarsa_gym.algorithms.prediction.agent import PredictingAgent
from sarsa_gym.experiments.evaluation.exact import ExactEvaluator
from sarsa_gym.experiments.evaluation.players import Player, is_column
from sarsa_gym.mdp.layouts import GridLayout
from sarsa_gym.mdp.mdp import TabularMDP
from sarsa_gym.mdp.solver import PolicyRate, PolicyValue
from sarsa_gym.util import checks
from sarsa_gym.util.arrays import Bools, Floats, Ints
from sarsa_gym.util.wrappers import Env, Member

Drawable: TypeAlias = Player | PolicyValue | PolicyRate
Kind: TypeAlias = Literal["values", "actions"] | None  # Of an array with one number for each state.
Task: TypeAlias = Env | TabularMDP | None


@dataclass(frozen=True, eq=False)
class Reading:
    """A policy on a model. Actions alone have no values, and state values alone no policy."""

    mdp: TabularMDP
    policy: Ints | None
    q: Floats | None
    v: Floats | None
    best: Bools  # (states, actions): the policy's action, and any that tie with it for the best.

    def path(self) -> list[int]:
        """Return the states from the start to the end or a repeat, or none if chance rules."""
        chance, state = self.mdp.start.max(), int(self.mdp.start.argmax())
        visited: dict[int, None] = {}
        ended = False
        while chance > 0.5 and self.policy is not None:
            if ended or state in visited:
                return [*visited, state]
            visited[state] = None
            chance, state, _, ended = max(self.mdp.outcomes(state, int(self.policy[state])))
        return []


def task_of(values: object, env: Task) -> Task:
    """Return `env`, which is by default an agent's own, and must have that agent's spaces."""
    if isinstance(values, Agent) and isinstance(env, gym.Env):
        values.check_env(env)
    return cast(Task, values.env) if env is None and isinstance(values, Agent) else env


def is_continuous(values: object, env: Task = None) -> TypeGuard[Agent]:
    """Say whether it is an agent with features, on a task whose states no model lists."""
    has_features = isinstance(values, Agent) and not values.has_table
    return has_features and not ((env := task_of(values, env)) is not None and evaluator_of(env))


def evaluator_of(env: object) -> ExactEvaluator | None:
    """Return what knows the model of an env, if anything does."""
    if isinstance(env, TabularMDP):
        return ExactEvaluator(env, None)
    if not hasattr(env, "observation_space"):
        raise TypeError(
            "pass what to draw and then its env, such as gym.make(...); "
            f"in the env's place is {reprlib.repr(env)}"
        )
    try:
        return ExactEvaluator.of(env) if isinstance(env, gym.Env) else None
    except ValueError:
        return None


def model_of(values: object, env: Task) -> TabularMDP:
    """Return the model of `env`, which is by default an agent's own."""
    if not (evaluator := evaluator_of(task_of(values, env))) or evaluator.shape:
        raise ValueError("this env's model is not known as a grid or a graph; use plots.values")
    return evaluator.mdp


def read(values: Drawable, task: TabularMDP | ExactEvaluator, kind: Kind = None) -> Reading:
    """Return the policy and the values, as far as `values` has them."""
    evaluator = ExactEvaluator(task, None) if isinstance(task, TabularMDP) else task
    mdp, table = evaluator.mdp, _table(values, evaluator)
    states, is_exact = np.arange(mdp.n_states), isinstance(values, PolicyValue | PolicyRate)
    kind = "values" if is_exact or isinstance(values, PredictingAgent) else kind
    if table.shape[:1] != (mdp.n_states,) or table.shape[1:] not in ((), (mdp.n_actions,)):
        raise ValueError(
            f"expected an agent, a solution, a function, or an array with an entry or a row of Q "
            f"values for each state of {mdp}; got {table.shape or reprlib.repr(values)}"
        )
    q, v, policy = split(table, mdp.n_actions, kind, mdp.live)
    if q is not None:
        policy = getattr(values, "policy", None) if is_exact else None
        if policy is None:
            policy = evaluator.policy(values if isinstance(values, Agent) else q)
        v = getattr(values, "v") if is_exact else q[states, policy]  # noqa: B009
    best = np.zeros(mdp.legal.shape, bool)
    if q is not None:
        top = np.where(mdp.legal, q, -np.inf).max(axis=1, keepdims=True)
        best = mdp.legal & np.isclose(q, top, rtol=1e-9, atol=0) & np.isfinite(q)
        best &= best[states, policy][:, None]
    if policy is not None:
        best[states, policy] = True
    return Reading(mdp, policy, q, v, best)


def split(
    table: np.ndarray, n_actions: int, kind: Kind, used: Bools | bool = True
) -> tuple[Floats | None, Floats | None, Ints | None]:
    """Return a table as Q values, state values or actions, and None for the other two."""
    if kind is not None:
        checks.choice("kind", kind, ("values", "actions"))
    if table.dtype.kind not in "biuf" or table.ndim not in (1, 2):
        raise ValueError(f"expected actions, state values or Q values, got {reprlib.repr(table)}")
    if table.ndim == 2:
        return table.astype(float), None, None
    fits = is_column(table * 1.0, n_actions)
    wrong = ~fits & used
    if kind is None and table.dtype.kind == "f":
        if not wrong.any():
            raise ValueError(
                'these numbers could be state values or actions; give kind="values" or "actions"'
            )
        kind = "values"
    if kind == "values":
        return None, table.astype(float), None
    if wrong.any():
        raise ValueError(
            f"state {wrong.argmax()} has the action {table[wrong.argmax()]:g}; use 0 to "
            f'{n_actions - 1} or, for state values, give kind="values"'
        )
    return None, None, np.where(fits, table, 0).astype(np.int64)


def _table(values: Drawable, evaluator: ExactEvaluator) -> np.ndarray:
    mdp = evaluator.mdp
    if isinstance(values, PredictingAgent):
        return np.array(values.v)
    if isinstance(values, Agent) and not values.has_table:
        states = np.arange(mdp.n_states)
        return values.q_values(
            np.unravel_index(states, evaluator.shape) if evaluator.shape else states
        )
    if isinstance(values, Agent | PolicyValue | PolicyRate):
        return getattr(values, "q") if hasattr(values, "q") else values.v  # noqa: B009
    if callable(values) or isinstance(values, Mapping):
        return _asked(values, evaluator)
    table = np.asarray(values)
    cells = mdp.layout.shape if isinstance(mdp.layout, GridLayout) else evaluator.shape or (-1,)
    if table.shape[: len(cells)] == cells and table.shape != (mdp.n_states, mdp.n_actions):
        return table.reshape(mdp.n_states, *table.shape[len(cells) :])
    return table


def _asked(
    values: Callable[[Member], object] | Mapping[Member, object], evaluator: ExactEvaluator
) -> np.ndarray:
    """Ask once about each state in which an action is needed. A dict may leave some out."""
    mdp, ask = evaluator.mdp, values if callable(values) else values.get
    answers = {s: ask(evaluator.observation(s)) for s in np.flatnonzero(evaluator.counted).tolist()}
    answers = {state: answer for state, answer in answers.items() if answer is not None}
    if not answers:
        raise ValueError(
            "no state has an answer; map each observation to its action, its value or its Q values"
        )
    given = np.array(list(answers.values()))
    if given.dtype.kind not in "biuf" or given.shape[1:] not in ((), (mdp.n_actions,)):
        raise ValueError(
            f"for each state, expected an action, a value or {mdp.n_actions} Q values, "
            f"got {reprlib.repr(next(iter(answers.values())))}"
        )
    table = np.zeros((mdp.n_states, *given.shape[1:]), np.result_type(given, int))
    if table.ndim == 1 and table.dtype.kind == "i":
        table[:] = mdp.legal.argmax(axis=1)
    table[list(answers)] = given
    return table
