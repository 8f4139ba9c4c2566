"""Tabular SARSA for Gymnasium. Importing it registers the chain, the grid and the windy grid."""

import importlib
from typing import TYPE_CHECKING, Any

from sarsa_gym.envs import registry as _registry

if TYPE_CHECKING:
    from sarsa_gym import plots as plots
    from sarsa_gym.agents.agent import Agent, load
    from sarsa_gym.agents.algorithms.expected_sarsa import ExpectedSarsa
    from sarsa_gym.agents.algorithms.q_learning import QLearning
    from sarsa_gym.agents.algorithms.sarsa import Sarsa
    from sarsa_gym.agents.algorithms.sarsa_lambda import SarsaLambda
    from sarsa_gym.agents.history import History
    from sarsa_gym.agents.rule import Rule
    from sarsa_gym.agents.schedules import Exponential, Inverse, Linear
    from sarsa_gym.core.protocol import Step
    from sarsa_gym.envs.compiled import compile
    from sarsa_gym.envs.loading import graph_env, load_env, map_env
    from sarsa_gym.envs.mdp import TabularMDP
    from sarsa_gym.envs.tabular import TabularEnv
    from sarsa_gym.evaluation import Evaluation, evaluate
    from sarsa_gym.scoring import Score, score
    from sarsa_gym.solver import PolicyValue, Solution, policy_value, solve
    from sarsa_gym.studies import study
    from sarsa_gym.studies.results import StudyResult

__version__ = "0.1.0"
__all__ = [
    "Agent", "Evaluation", "ExpectedSarsa", "Exponential", "History", "Inverse", "Linear",
    "PolicyValue", "QLearning", "Rule", "Sarsa", "SarsaLambda", "Score", "Solution", "Step",
    "StudyResult", "TabularEnv", "TabularMDP", "compile", "evaluate", "graph_env", "load",
    "load_env", "map_env", "policy_value", "score", "solve", "study",
]  # fmt: skip

# Each is imported on first use, which keeps `import sarsa_gym` quick.
_LATER = {
    "agents.agent": ["Agent", "load"],
    "agents.algorithms.expected_sarsa": ["ExpectedSarsa"],
    "agents.algorithms.q_learning": ["QLearning"],
    "agents.algorithms.sarsa": ["Sarsa"],
    "agents.algorithms.sarsa_lambda": ["SarsaLambda"],
    "agents.history": ["History"],
    "agents.rule": ["Rule"],
    "agents.schedules": ["Exponential", "Inverse", "Linear"],
    "core.protocol": ["Step"],
    "envs.compiled": ["compile"],
    "envs.loading": ["graph_env", "load_env", "map_env"],
    "envs.mdp": ["TabularMDP"],
    "envs.tabular": ["TabularEnv"],
    "evaluation": ["Evaluation", "evaluate"],
    "scoring": ["Score", "score"],
    "solver": ["PolicyValue", "Solution", "policy_value", "solve"],
    "studies": ["study"],
    "studies.results": ["StudyResult"],
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name == "plots":
            return importlib.import_module("sarsa_gym.plots")
        for module, names in _LATER.items():
            if name in names:
                found = getattr(importlib.import_module(f"sarsa_gym.{module}"), name)
                return globals().setdefault(name, found)
        raise AttributeError(f"module 'sarsa_gym' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "plots", "__version__"]


_registry.register()
