"""From format 2, which version 0.2 saved, to today's."""

import numpy as np

from sarsa_gym.agent.saving.header import Header
from sarsa_gym.kernels.registry import Arrays, Numbers, StateRegistry
from sarsa_gym.values.credit import Credit, Trajectories

_RENAMED = {"learner.visits": "visits", "rule.gap": "rule.gap.q", "coder.start": "offset"}
_TRAIL = ("credit.states", "credit.actions", "credit.weights", "credit.sizes")


def upgrade_settings(header: Header) -> None:
    """Say outright what format 2 left to the defaults of its day."""
    settings = header["settings"]
    if (tiles := settings.get("features")) and tiles["tilings"] > 1 and "trace" in settings:
        settings["trace"] = "accumulating"


def upgrade(
    header: Header, old: Arrays, credit: Credit, registry: StateRegistry, used: dict[str, int]
) -> tuple[Header, Arrays]:
    """`credit` and `registry` are a new agent's, and supply what the file lacks."""
    tiled = "weights" in old
    waiting = [] if tiled else header["waiting"]  # With tiles, open episodes are dropped.
    if not tiled and isinstance(credit, Trajectories):
        for lane, size in enumerate(old["credit.sizes"].tolist()):
            for pair in zip(*(old[name][lane, :size].tolist() for name in _TRAIL[:3]), strict=True):
                registry.make_room(1)
                credit.append(lane, *pair)
    numbers, arrays = registry.dump(**used)
    numbers |= {_renamed(name): value for name, value in header["numbers"].items()}
    arrays |= {_renamed(name): value for name, value in old.items() if name not in _TRAIL}
    if "explorer.bold.per_unit" in numbers:
        _rescale_planner(numbers, arrays)
    name = "weights" if tiled else "q"
    arrays |= {name: old[name], "waiting": np.array([row for _, _, row, _ in waiting], int)}
    waiting = [(lane, key, action) for lane, key, _, action in waiting]
    return header | {"numbers": numbers, "waiting": waiting}, arrays


def _rescale_planner(numbers: Numbers, arrays: Arrays) -> None:
    """Its optimistic values were in units of the first reward."""
    per_unit, tried = numbers["explorer.bold.per_unit"] or 1.0, arrays["explorer.counts.tries"] > 0
    for name in "values", "told", "totals", "onward":
        arrays[f"explorer.{name}"] = arrays[f"explorer.{name}"] / per_unit
    arrays["explorer.coverage.tried"] = tried
    numbers["explorer.coverage.pairs"] = int(tried.sum())
    numbers["explorer.coverage.steps"] = numbers["clock.steps"]
    numbers["explorer.r_max"] = numbers["explorer.v_max"] = (
        numbers["explorer.bold.prize"] / per_unit
    )


def _renamed(name: str) -> str:
    return _RENAMED.get(name) or name.replace("coder.", "features.")
