"""Runs kernel classes under numba. All low-level code is here, and nothing here knows a rule.

Importing this package imports numba, so callers import it only when they compile.
"""

from sarsa_gym.jit import primitives  # noqa: F401  (registers overloads)
from sarsa_gym.jit.program import Program

__all__ = ["Program"]
