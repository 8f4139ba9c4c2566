"""Agents: the public classes, their settings, and saving them."""

# Importing an algorithm registers its name, for `load`, studies and the command line.
from sarsa_gym.agents.algorithms import expected_sarsa, q_learning, sarsa, sarsa_lambda  # noqa: F401
