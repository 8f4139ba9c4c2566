"""Agents: the rules, the loop that feeds them, and the table that they fill."""

# Importing an algorithm registers its name, for `load`, studies and the command line.
from sarsa_gym.agents.algorithms import expected_sarsa, q_learning, sarsa, sarsa_lambda  # noqa: F401
