"""Reading a text map."""

import re

from sarsa_gym.models.grids import CELLS

_SPACED = re.compile(r"\S(?:[ \t]\S)+|\S(?:, ?\S)+")  # Cells typed apart, as in "S . . G".
_UNKNOWN = re.compile(f"[^{CELLS}{CELLS.lower()}]")


def read_map(text: str) -> list[str]:
    """Return a map's rows, checked and in capitals."""
    rows = {n: line.strip() for n, line in enumerate(text.split("\n"), 1) if line.strip()}
    if not rows:
        raise ValueError("the map is empty; add rows such as S..G")
    if all(map(_SPACED.fullmatch, rows.values())):
        rows = {number: re.sub("[ \t,]", "", row) for number, row in rows.items()}
    first = min(rows)
    for number, row in rows.items():
        if unknown := _UNKNOWN.search(row):
            raise ValueError(
                f"line {number}, cell {unknown.start() + 1}: unknown cell {unknown.group()!r}; use "
                "S start, G goal, # wall, . or F floor, H hole or C cliff"
            )
        if len(row) != len(rows[first]):
            raise ValueError(
                f"line {number} has {len(row)} cells, but line {first} has {len(rows[first])}; "
                "make all rows the same length"
            )
    cells = [row.upper() for row in rows.values()]
    if not any("S" in row for row in cells):
        raise ValueError(f"lines {first} to {max(rows)} have no start; mark a cell with S")
    return cells
