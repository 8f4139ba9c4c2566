"""What all plots share."""

import functools
from typing import Any

from matplotlib import font_manager, rcParams
from matplotlib.axes import Axes

from sarsa_gym.display.sketch import PALETTE, WIDE_FONTS
from sarsa_gym.display.text import printable

_DASHES = ("-", "--", "-.", ":")
_MARKERS = "osD^vPX"
_NOT_XML = {0xFFFE: r"\ufffe", 0xFFFF: r"\uffff"}


def axes(given: Axes | None, size: tuple[float, float] = (7, 4.5)) -> Axes:
    """Return `given`, or else new axes."""
    if given is not None:
        return given
    from matplotlib import pyplot

    return pyplot.subplots(figsize=size, layout="constrained")[1]


def line(number: int, *, marked: bool = False) -> dict[str, Any]:
    """Return the look of the nth line. Colour is never all that tells two apart."""
    look = {"color": PALETTE[number % len(PALETTE)], "linestyle": _DASHES[number % len(_DASHES)]}
    return look | {"marker": _MARKERS[number % len(_MARKERS)]} if marked else look


def literal(words: str) -> dict[str, Any]:
    """Return text properties that show a user's words as typed: no maths, and any script."""
    families = [*rcParams["font.family"], *_wide_families()]
    lines = map(printable, words.translate(_NOT_XML).split("\n"))
    return {"text": "\n".join(lines), "parse_math": False, "fontfamily": families}


def legend(ax: Axes, entries: list[tuple[Any, str]]) -> None:
    """Add entries to the legend. Labels are set afterwards, as matplotlib hides "_name"."""
    if (old := ax.get_legend()) is not None:
        entries = [
            *zip(old.legend_handles, (t.get_text() for t in old.get_texts()), strict=True),
            *entries,
        ]
    place: dict[str, Any] = {"loc": "best"}
    if len(entries) > 8:
        place = {
            "loc": "upper left",
            "bbox_to_anchor": (1, 1),
            "fontsize": "x-small",
            "ncols": 1 + len(entries) // 25,
        }
    box = ax.legend([handle for handle, _ in entries], ["x"] * len(entries), **place)
    for text, (_, label) in zip(box.get_texts(), entries, strict=True):
        text.set(**literal(label))


@functools.cache
def _wide_families() -> list[str]:
    installed = set(font_manager.get_font_names())
    return [family for family, _ in WIDE_FONTS if family in installed]
