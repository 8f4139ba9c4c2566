"""How commands print results and write pictures."""

import json
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from sarsa_gym.core.files import check_writable, replacing
from sarsa_gym.core.protocol import Floats, Ints
from sarsa_gym.display import text
from sarsa_gym.models.layouts import GraphLayout, GridLayout
from sarsa_gym.models.mdp import TabularMDP

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def print_json(result: dict[str, Any]) -> None:
    """Print strict JSON, in which NaN and infinities are null."""
    print(json.dumps(_plain(result), allow_nan=False))


def names(mdp: TabularMDP) -> dict[str, Any]:
    """Return the JSON entries that name a graph's states and actions."""
    if not isinstance(layout := mdp.layout, GraphLayout):
        return {}
    actions = [layout.action_names(state) for state in range(mdp.n_states)]
    return {"state_names": layout.state_names, "action_names": actions}


def policy_text(mdp: TabularMDP, q: Floats, policy: Ints) -> str:
    """Show a policy in the way that suits its task."""
    if isinstance(mdp.layout, GridLayout):
        return text.policy_grid(mdp, policy)
    if mdp.layout or mdp.legal[mdp.live].sum() <= text.MAX_ROWS:
        return text.q_lines(mdp, q, policy)
    counts = np.bincount(policy[mdp.live], minlength=mdp.n_actions)
    shares = ", ".join(f"{a} in {counts[a]:,}" for a in np.flatnonzero(counts)[: text.MAX_ROWS])
    return f"Of {mdp.live.sum():,} states, it takes action {shares}; --json gives them all."


def check_plot(path: str | None) -> None:
    """Refuse a picture that could not be written, before the work that it would show."""
    if path is not None:
        check_writable(path)
        import sarsa_gym.plots  # noqa: F401  (says what to install)

        from matplotlib.backend_bases import FigureCanvasBase  # isort: skip

        if _format(path) not in FigureCanvasBase.get_supported_filetypes():
            raise ValueError(
                f"cannot tell what kind of picture {path} is; end it in .png, .svg or .pdf"
            )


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


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray) and value.dtype.kind == "f":
        return np.where(np.isfinite(value), value, None).tolist()  # type: ignore[call-overload]
    if isinstance(value, np.ndarray | np.generic):
        return _plain(value.item()) if value.ndim == 0 else value.tolist()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value
