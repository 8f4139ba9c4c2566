"""Plots. Each takes an optional matplotlib `Axes`, and returns the one that it drew on."""

from sarsa_gym.core import extras

extras.require("matplotlib", "plotting")

from sarsa_gym.plots.curves import learning_curves, sweep  # noqa: E402
from sarsa_gym.plots.heat_map import grid  # noqa: E402
from sarsa_gym.plots.network import graph  # noqa: E402

__all__ = ["graph", "grid", "learning_curves", "sweep"]
