"""The picture of values that suits a task."""

from collections.abc import Mapping, Sequence
from itertools import compress
from numbers import Real

from matplotlib.axes import Axes

from sarsa_gym.agent.agent import Agent
from sarsa_gym.mdp.layouts import GridLayout
from sarsa_gym.mdp.mdp import TabularMDP
from sarsa_gym.plots import heat_map, lattice, network
from sarsa_gym.plots.reading import Drawable, Kind, Task, evaluator_of, is_continuous, task_of
from sarsa_gym.plots.surfaces import line_of, surface
from sarsa_gym.spaces.vectors import count_numbers
from sarsa_gym.viz import sketch


def values(
    values: Drawable,
    env: Task = None,
    ax: Axes | None = None,
    *,
    kind: Kind = None,
    dims: Sequence[int] | None = None,
    at: Mapping[int, float] | None = None,
) -> Axes:
    """Draw the values and the policy of any task, in the way that suits it.

    That is a `grid`, a small `graph`, a heat map over two numbers of the state, or a line over
    one. `values`, `env` and `kind` are as in `grid`, and `dims` and `at` as in `surface`.
    """
    if is_continuous(values, env):
        if count_numbers(values.encoder.observations.space) > 1:
            return surface(values, dims, ax, at=at)
        return lattice.draw_line(line_of(values), ax)
    own = task_of(values, env)
    evaluator = None if own is None and isinstance(values, Agent) else evaluator_of(own)
    if evaluator and isinstance(evaluator.mdp.layout, GridLayout):
        return heat_map.grid(values, evaluator.mdp, ax, kind=kind)
    if evaluator and suits_graph(evaluator.mdp):
        return network.graph(values, evaluator.mdp, ax, kind=kind)
    return lattice.draw_any(lattice.lattice_of(values, env, kind), ax, dims, at)


def suits_graph(mdp: TabularMDP) -> bool:
    """Say whether a task is small, and its states are not points, which a heat map shows better."""
    states = compress(getattr(mdp.layout, "states", ()), mdp.live)
    points = (isinstance(s, tuple) and all(isinstance(n, Real) for n in s) for s in states)
    return sketch.fits(mdp) and set(points) != {True}
