"""Tabular SARSA for Gymnasium. Importing it registers SarsaChain-v0, SarsaGrid-v0 and SarsaWindy-v0."""

from sarsa_gym.agents.agent import Agent, load
from sarsa_gym.agents.algorithms.expected_sarsa import ExpectedSarsa
from sarsa_gym.agents.algorithms.q_learning import QLearning
from sarsa_gym.agents.algorithms.sarsa import Sarsa
from sarsa_gym.agents.algorithms.sarsa_lambda import SarsaLambda
from sarsa_gym.agents.history import History
from sarsa_gym.agents.rule import Rule
from sarsa_gym.agents.schedules import Exponential, Inverse, Linear
from sarsa_gym.core.protocol import Step
from sarsa_gym.envs import tasks as _tasks
from sarsa_gym.envs.compiled import compile
from sarsa_gym.envs.mdp import TabularMDP
from sarsa_gym.envs.tabular import TabularEnv
from sarsa_gym.evaluation import Evaluation, evaluate
from sarsa_gym.solver import PolicyValue, Solution, policy_value, solve

__version__ = "0.1.0"

_tasks.register()
