"""What `train` and `evaluate` say about an agent that learns state values."""

from contextlib import suppress
from typing import TypedDict

import numpy as np

from sarsa_gym.algorithms.prediction.agent import PredictingAgent
from sarsa_gym.experiments.evaluation.exact import ExactEvaluator
from sarsa_gym.util.arrays import Floats, plain
from sarsa_gym.util.wrappers import Env
from sarsa_gym.viz import text

_FOR_ALL, _MOST_ROWS = "--json gives them all", 15


class Found(TypedDict):
    """The entries for --json."""

    v: Floats | None
    exact_v: Floats | None
    error: float | None


def data(agent: PredictingAgent, env: Env | None) -> Found:
    """Return the values, if states can be listed, and the exact ones, if the model is known."""
    found = Found(v=None, exact_v=None, error=None)
    with suppress(ValueError):
        found["v"] = agent.v
        if env is not None:
            found["exact_v"] = truth = (evaluator := ExactEvaluator.of(env)).true_values(agent)
            found["error"] = evaluator.error(agent.v, truth)
    return found


def report(agent: PredictingAgent, env: Env | None) -> str:
    """Return the values and their error, as text."""
    found, shown = data(agent, env), "With features, ask agent.value(observation) in Python."
    if env and found["error"] is not None and (mdp := ExactEvaluator.of(env).mdp).layout:
        shown = text.values(mdp, agent.v, _FOR_ALL)
    elif agent.has_table:
        visits, observations = agent.visits, agent.observations
        rows = [
            {"observation": plain(observations[n]), "value": float(agent.v[n]), "visits": visits[n]}
            for n in np.argsort(-visits, kind="stable")[: min(_MOST_ROWS, (visits > 0).sum() or 1)]
        ]
        shown = f"{text.table(rows)}\n(the most visited; {_FOR_ALL})"
    error = "" if found["error"] is None else f"\n\nRoot mean square error: {found['error']:.4g}"
    return f"State values:\n{shown}{error}"
