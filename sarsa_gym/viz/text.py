"""Tasks, policies and values as text for a terminal."""

import sys
import unicodedata
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from sarsa_gym.mdp.layouts import GraphLayout, GridLayout
from sarsa_gym.mdp.mdp import TabularMDP
from sarsa_gym.util.arrays import Floats

MAX_ROWS = 40  # And columns. Larger grids and tables are shown in part.
_WIDEST_CELL = 60
_ARROWS = {
    (-1, 0): "^", (0, -1): "<", (1, 0): "v", (0, 1): ">",
    (-1, -1): "↖", (1, -1): "↙", (1, 1): "↘", (-1, 1): "↗",
}  # fmt: skip
_MARKS = {"G": "*", "H": "H", "C": "C", "#": "#"}


def printable(name: str) -> str:
    """Return a user's text so that `print` can show it, whatever the output's encoding."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return escaped(name).encode(encoding, "backslashreplace").decode(encoding)


def escaped(name: str) -> str:
    """Escape the control characters in a user's text, so that a terminal does not obey them."""
    return "".join(
        repr(letter)[1:-1] if unicodedata.category(letter) in ("Cc", "Zl", "Zp", "Cs")
        or unicodedata.bidirectional(letter) in ("LRO", "RLO", "LRE", "RLE") else letter
        for letter in name
    )  # fmt: skip


def count(number: int, thing: str) -> str:
    """Return text such as "1 step" or "2,000 steps"."""
    return f"{number:,} {thing}{'s' * (number != 1)}"


def rounded(value: object, digits: int = 4) -> object:
    """Return a number, or a tuple of them, with fewer digits."""
    if isinstance(value, tuple):
        return tuple(rounded(part, digits) for part in value)
    return float(f"{value:.{digits}g}") if isinstance(value, float) else value


def state_name(mdp: TabularMDP, state: int) -> str:
    """Return a node's name, or else the state's number."""
    if isinstance(mdp.layout, GraphLayout):
        return escaped(mdp.layout.state_names[state])
    return str(state)


def terminal_names(mdp: TabularMDP) -> list[str]:
    """Return the names of the states in which some episode ends."""
    return [state_name(mdp, state) for state in mdp.endings().tolist()]


def action_names(mdp: TabularMDP, state: int) -> dict[int, str]:
    """Return the name of each legal action of a state."""
    if isinstance(mdp.layout, GraphLayout):
        return {a: escaped(name) for a, name in enumerate(mdp.layout.action_names(state)) if name}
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
        return printable(f"[{state_name(mdp, state)}]" + f" -> {choices}" * bool(choices)) + "\n"
    rows, columns = window(layout, state)
    here = divmod(state, layout.shape[1])
    wind = [str(push) if 0 <= push < 10 else "v^"[push > 0] for push in layout.wind]
    below = " ".join(wind[c] for c in columns) + " wind\n" if wind else ""
    picture = "".join(
        printable(" ".join("@" if (r, c) == here else layout.cells[r][c] for c in columns)) + "\n"
        for r in rows
    )
    return picture + below


def policy_grid(layout: GridLayout, action_in: Callable[[int], int | None], for_all: str) -> str:
    """Show a grid's policy as arrows, with `*` for a goal, and a dot where the action is None."""
    arrows: dict[int | None, str] = {
        action: _ARROWS[move] for action, move in enumerate(layout.moves)
    }
    if any(printable(arrow) != arrow for arrow in arrows.values()):  # Write ^> for up and right.
        arrows = {a: " v^"[down].strip() + " ><"[right].strip()
                  for a, (down, right) in enumerate(layout.moves)}  # fmt: skip
    return _grid(layout, lambda state: arrows.get(action_in(state), "."), for_all)


def values(mdp: TabularMDP, v: Floats, for_all: str) -> str:
    """Show a number in each cell of a grid, or else lines such as `V(S) = 0.90`."""
    if isinstance(mdp.layout, GridLayout):
        return _grid(mdp.layout, lambda state: f"{v[state]:z.2f}", for_all)
    states = np.flatnonzero(mdp.live)
    lines = [
        printable(f"V({state_name(mdp, s)}) = {v[s]:z.2f}") for s in states[:MAX_ROWS].tolist()
    ]
    more = f"... and {len(states) - MAX_ROWS:,} more; {for_all}"
    return "\n".join(lines + [more] * (len(states) > MAX_ROWS))


def table(rows: Sequence[Mapping[str, object]]) -> str:
    """Show rows under their keys."""
    return aligned([list(rows[0]), *([_cell(value) for value in row.values()] for row in rows)])


def aligned(cells: Sequence[Sequence[str]]) -> str:
    """Show rows of cells, with the first column on the left and the others on the right."""
    first, *widths = (max(map(len, column)) for column in zip(*cells, strict=True))
    return "\n".join("  ".join([r[0].ljust(first), *map(str.rjust, r[1:], widths)]) for r in cells)


def _cell(value: object) -> str:
    text = f"{value:.4g}" if isinstance(value, float) else printable(str(rounded(value)))
    return text if len(text) <= _WIDEST_CELL else f"{text[: _WIDEST_CELL - 3]}..."


def _grid(layout: GridLayout, show: Callable[[int], str], for_all: str) -> str:
    height, width = layout.shape
    rows, columns = window(layout, max(0, "".join(layout.cells).find("S")))
    marks = {cell: printable(label) for cell, label in layout.end_labels.items()} | _MARKS
    cells = [[marks.get(layout.cells[r][c]) or show(r * width + c) for c in columns] for r in rows]
    size = max(len(cell) for row in cells for cell in row)
    lines = [" ".join(cell.rjust(size) for cell in row) for row in cells]
    if (len(rows), len(columns)) != layout.shape:
        lines.append(
            f"(rows {rows[0]} to {rows[-1]} and columns {columns[0]} to {columns[-1]} "
            f"of {height:,} by {width:,}; {for_all})"
        )
    return "\n".join(lines)
