"""A study's rows as text, HTML and CSV. In each, a label stays text."""

import html
from collections.abc import Iterable, Iterator, Mapping

import numpy as np
from numpy.typing import ArrayLike

from sarsa_gym.util import tables
from sarsa_gym.util.files import PathLike
from sarsa_gym.viz.text import aligned, printable

_END_ROWS = 10


def as_text(caption: str, rows: list[dict[str, object]], *, whole: bool) -> str:
    """Return aligned columns. Unless `whole`, a long table shows only its ends."""
    caption, cells = _cells(caption, rows, whole=whole)
    return f"{caption}\n\n{aligned(cells)}"


def as_html(caption: str, rows: list[dict[str, object]]) -> str:
    """Return a table for a notebook. A long one shows only its ends."""
    caption, (header, *body) = _cells(caption, rows, whole=False)

    def line(tag: str, cells: list[str]) -> str:
        return f"<tr>{''.join(f'<{tag}>{html.escape(cell)}</{tag}>' for cell in cells)}</tr>"

    # The classes keep a notebook from reading a label's dollar signs as maths.
    return (
        f'<table class="tex2jax_ignore mathjax_ignore"><caption>{caption}</caption>'
        f"<thead>{line('th', header)}</thead>"
        f"<tbody>{''.join(line('td', cells) for cells in body)}</tbody></table>"
    )


def write_csv(path: PathLike, labels: list[str], blocks: Iterable[Mapping[str, ArrayLike]]) -> None:
    """Write each label's block of columns. A single value fills its column."""

    def rows() -> Iterator[Iterable[object]]:
        for number, (label, columns) in enumerate(zip(labels, blocks, strict=True)):
            if number == 0:
                yield ["label", *columns]
            arrays = np.broadcast_arrays(*map(np.atleast_1d, columns.values()))
            yield from ((label, *row) for row in zip(*(a.tolist() for a in arrays), strict=True))

    tables.write_csv(path, rows())


def _cells(
    caption: str, rows: list[dict[str, object]], *, whole: bool
) -> tuple[str, list[list[str]]]:
    if not whole and len(rows) > 2 * _END_ROWS + 1:
        caption += f" Print it to see all {len(rows):,} labels."
        rows = [*rows[:_END_ROWS], dict.fromkeys(rows[0], "..."), *rows[-_END_ROWS:]]
    body = (
        [f"{v:.6g}" if isinstance(v, float) else printable(str(v)) for v in row.values()]
        for row in rows
    )
    return caption, [list(rows[0]), *body]
