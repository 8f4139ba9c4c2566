"""How commands print results and write pictures."""

import json
import math
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from sarsa_gym.agent.agent import Agent
from sarsa_gym.algorithms.prediction.agent import PredictingAgent
from sarsa_gym.mdp.layouts import GraphLayout
from sarsa_gym.mdp.mdp import TabularMDP
from sarsa_gym.util.files import check_writable, replacing
from sarsa_gym.util.wrappers import Env
from sarsa_gym.viz import text
from sarsa_gym.viz.names import BLACKJACK, Names

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from sarsa_gym.plots.reading import Drawable

_MOST_ENDS = 10


def print_json(result: Mapping[str, object]) -> None:
    """Print strict JSON, in which NaN and infinities are null."""
    print(json.dumps(_plain(result), allow_nan=False))


def names(mdp: TabularMDP) -> dict[str, object]:
    """Return the JSON entries that name a graph's states and actions."""
    if not isinstance(layout := mdp.layout, GraphLayout):
        return {}
    actions = [layout.action_names(state) for state in range(mdp.n_states)]
    return {"state_names": layout.state_names, "action_names": actions}


def terminal_states(mdp: TabularMDP) -> str:
    """Return a line that names a graph's terminal states, to go under its policy."""
    ends = text.terminal_names(mdp) if isinstance(mdp.layout, GraphLayout) else []
    more = f" and {len(ends) - _MOST_ENDS:,} more" * (len(ends) > _MOST_ENDS)
    return f"\nTerminal states: {', '.join(ends[:_MOST_ENDS])}{more}" if ends else ""


def check_apart(inputs: Iterable[str | None], outputs: Iterable[str | None]) -> None:
    """Refuse to write over a file that the command reads, or writes for another purpose."""
    taken = {Path(name).resolve() for name in inputs if name}
    for name in filter(None, outputs):
        if Path(name).resolve() in taken:
            raise ValueError(f"this command already uses {name}; write to another file")
        taken.add(Path(name).resolve())


def check_policy(path: str | None, agent: Agent, *, has_env: bool) -> None:
    """Refuse a policy that could not be written, before the work that it would show."""
    if path is not None:
        check_writable(path)
        if isinstance(agent, PredictingAgent):
            raise ValueError("--policy writes a greedy policy; give td its own as --target-policy")
        if not agent.has_table and not has_env:
            raise ValueError("with features, --policy follows one greedy episode; name the env too")


def check_plot(path: str | None, *, animated: bool = False) -> None:
    """Refuse a picture that could not be written, before the work that it would show."""
    if path is not None:
        check_writable(path)
        import sarsa_gym.plots  # noqa: F401  (says what to install)

        from matplotlib.backend_bases import FigureCanvasBase  # isort: skip

        if not animated and _format(path) not in FigureCanvasBase.get_supported_filetypes():
            raise ValueError(
                f"cannot tell what kind of picture {path} is; end it in .png, .svg or .pdf"
            )


def plot_values(
    path: str, values: "Drawable", env: Env | None, curve: Callable[["Axes"], object] | None = None
) -> None:
    """Draw the values, beside any `curve`. Blackjack has a panel with an ace and one without."""
    from sarsa_gym import plots

    views = [{2: 0}, {2: 1}] if Names.of(env).stock == BLACKJACK else [{}]
    with picture(path, len(views) + bool(curve)) as axes:
        if curve:
            curve(axes.pop(0))
        for at, ax in zip(views, axes, strict=True):
            try:
                plots.values(values, env, ax, at=at)
            except ValueError as reason:  # The rest of the picture is still worth having.
                ax.set_axis_off()
                warnings.warn(f"the values are not drawn: {reason}", stacklevel=2)


@contextmanager
def picture(path: str, panels: int) -> Iterator[list["Axes"]]:
    """Yield axes side by side, and then save them."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7 * panels, 5), dpi=120, layout="constrained")
    yield list(figure.subplots(1, panels, squeeze=False)[0])
    with replacing(path) as file:
        figure.savefig(file, format=_format(path))


def _format(path: str) -> str:
    return Path(path).suffix[1:].lower()


def _plain(value: object) -> object:
    if isinstance(value, np.ndarray) and value.dtype.kind == "f":
        return np.where(np.isfinite(value), value, None).tolist()  # type: ignore[call-overload]
    if isinstance(value, np.ndarray | np.generic):
        return _plain(value.item()) if value.ndim == 0 else value.tolist()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value
