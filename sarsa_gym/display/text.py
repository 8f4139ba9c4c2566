"""Tasks, policies and values as text for a terminal."""

import unicodedata
from collections.abc import Callable

import numpy as np

from sarsa_gym.core.protocol import Floats, Ints
from sarsa_gym.models.layouts import GraphLayout, GridLayout
from sarsa_gym.models.mdp import TabularMDP

MAX_ROWS = 40  # And columns. Larger grids and tables are shown in part.
_ARROWS = {
    (-1, 0): "^", (0, -1): "<", (1, 0): "v", (0, 1): ">",
    (-1, -1): "↖", (1, -1): "↙", (1, 1): "↘", (-1, 1): "↗",
}  # fmt: skip
_MARKS = {"G": "*", "H": "H", "C": "C", "#": "#"}


def printable(name: str) -> str:
    """Escape the control characters in a user's text, so that a terminal does not obey them."""
    return "".join(
        repr(letter)[1:-1] if unicodedata.category(letter) in ("Cc", "Zl", "Zp", "Cs")
        or unicodedata.bidirectional(letter) in ("LRO", "RLO", "LRE", "RLE") else letter
        for letter in name
    )  # fmt: skip


def state_name(mdp: TabularMDP, state: int) -> str:
    """Return a node's name, or else the state's number."""
    if isinstance(mdp.layout, GraphLayout):
        return printable(mdp.layout.state_names[state])
    return str(state)


def terminal_names(mdp: TabularMDP) -> list[str]:
    """Return the names of the states in which some episode ends."""
    return [state_name(mdp, state) for state in mdp.endings().tolist()]


def action_names(mdp: TabularMDP, state: int) -> dict[int, str]:
    """Return the name of each legal action of a state."""
    if isinstance(mdp.layout, GraphLayout):
        return {a: printable(name) for a, name in enumerate(mdp.layout.action_names(state)) if name}
    legal = range(mdp.n_actions) if mdp.masks is None else np.flatnonzero(mdp.masks[state])
    if isinstance(mdp.layout, GridLayout):
        return {int(action): _ARROWS[mdp.layout.moves[action]] for action in legal}
    return {int(action): str(action) for action in legal}


def window(layout: GridLayout, state: int) -> tuple[range, range]:
    """Return the rows and columns to show: all of a small grid, or those around `state`."""
    spans = []
    for centre, size in zip(divmod(state, layout.shape[1]), layout.shape, strict=True):
        first = max(0, min(centre - MAX_ROWS // 2, size - MAX_ROWS))
        spans.append(range(first, min(size, first + MAX_ROWS)))
    return spans[0], spans[1]


def frame(mdp: TabularMDP, state: int) -> str:
    """Show where the agent is: `@` on a map, or else its state and its choices."""
    if not isinstance(layout := mdp.layout, GridLayout):
        choices = ", ".join(list(action_names(mdp, state).values())[:MAX_ROWS])
        return f"[{state_name(mdp, state)}]" + (f" -> {choices}\n" if choices else "\n")
    rows, columns = window(layout, state)
    here = divmod(state, layout.shape[1])
    wind = [str(push) if 0 <= push < 10 else "v^"[push > 0] for push in layout.wind]
    below = " ".join(wind[c] for c in columns) + " wind\n" if wind else ""
    picture = "".join(
        " ".join("@" if (r, c) == here else layout.cells[r][c] for c in columns) + "\n"
        for r in rows
    )
    return picture + below


def policy_grid(mdp: TabularMDP, policy: Ints) -> str:
    """Show a grid's policy as arrows, with `*` for a goal."""
    assert isinstance(mdp.layout, GridLayout)
    arrows = [_ARROWS[move] for move in mdp.layout.moves]
    return _grid(mdp, lambda state: arrows[policy[state]])


def value_grid(mdp: TabularMDP, values: Floats) -> str:
    """Show a number in each cell of a grid."""
    return _grid(mdp, lambda state: f"{values[state]:.2f}")


def value_lines(mdp: TabularMDP, values: Floats) -> str:
    """Show lines such as `V(S) = 0.90`."""
    states = np.flatnonzero(mdp.live)
    lines = [f"V({state_name(mdp, s)}) = {values[s]:.2f}" for s in states[:MAX_ROWS].tolist()]
    return _first_of(lines, len(states))


def q_lines(mdp: TabularMDP, q: Floats, policy: Ints) -> str:
    """Show lines such as `Q(S, R1) = 0.77`, marking the policy's actions."""
    lines: list[str] = []
    for state in np.flatnonzero(mdp.live)[:MAX_ROWS].tolist():
        for action, name in list(action_names(mdp, state).items())[:MAX_ROWS]:
            mark = "  <- greedy" if action == policy[state] else ""
            lines.append(f"Q({state_name(mdp, state)}, {name}) = {q[state, action]:.2f}{mark}")
    return _first_of(lines, int(mdp.legal[mdp.live].sum()))


def _first_of(lines: list[str], total: int) -> str:
    rest = [f"... and {total - MAX_ROWS:,} more; --json gives them all"] if total > MAX_ROWS else []
    return "\n".join(lines[:MAX_ROWS] + rest)


def _grid(mdp: TabularMDP, show: Callable[[int], str]) -> str:
    layout = mdp.layout
    assert isinstance(layout, GridLayout)
    height, width = layout.shape
    rows, columns = window(layout, int(mdp.start.argmax()))
    cells = [[_MARKS.get(layout.cells[r][c]) or show(r * width + c) for c in columns] for r in rows]
    size = max(len(cell) for row in cells for cell in row)
    lines = [" ".join(cell.rjust(size) for cell in row) for row in cells]
    if (len(rows), len(columns)) != layout.shape:
        lines.append(
            f"(rows {rows[0]} to {rows[-1]} and columns {columns[0]} to {columns[-1]} "
            f"of {height:,} by {width:,}; --json gives them all)"
        )
    return "\n".join(lines)
