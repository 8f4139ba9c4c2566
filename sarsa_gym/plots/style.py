"""What all plots share."""

import functools
import math
import reprlib
from collections.abc import Collection, Mapping, Sequence
from typing import Any, TypedDict, TypeVar

import numpy as np
from matplotlib import font_manager, patheffects, rcParams
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.lines import Line2D

from sarsa_gym.util import checks
from sarsa_gym.util.arrays import Floats
from sarsa_gym.viz.sketch import PALETTE, WIDE_FONTS
from sarsa_gym.viz.text import escaped

_T = TypeVar("_T")
_DASHES = ("-", "--", "-.", ":")
_MARKERS = "osD^vPX"
_NOT_XML = {0xFFFE: r"\ufffe", 0xFFFF: r"\uffff"}


class TextLook(TypedDict):
    """Properties of matplotlib's text."""

    ha: str
    va: str
    color: str
    path_effects: list[patheffects.AbstractPathEffect]


class LineLook(TypedDict, total=False):
    """Properties of matplotlib's lines."""

    color: str
    linestyle: str
    marker: str


def outline(colour: str) -> list[patheffects.AbstractPathEffect]:
    """Return the path effects that keep text legible on any ground."""
    return [patheffects.withStroke(linewidth=1.6, foreground=colour)]


WHITE_TEXT: TextLook = {
    "ha": "center",
    "va": "center",
    "color": "white",
    "path_effects": outline("#222222"),
}


def title(has_values: bool, has_policy: bool) -> str:
    """Say what a picture of a task shows."""
    return "Policy" if not has_values else "Values and policy" if has_policy else "Values"


def tick(words: str) -> str:
    """Return a user's words as a tick label."""
    return str(literal(words)["text"]).replace("$", r"\$")


def axes(given: Axes | None, size: tuple[float, float] = (7, 4.5)) -> Axes:
    """Return `given`, or else new axes."""
    if isinstance(given, Axes):
        return given
    if given is not None:
        raise TypeError(f"ax must be one matplotlib Axes, got {reprlib.repr(given)}")
    from matplotlib import pyplot

    return pyplot.subplots(figsize=size, layout="constrained")[1]


def colour_bar(ax: Axes, image: ScalarMappable) -> None:
    """Put the key to an image's values beside it."""
    ax.figure.colorbar(image, cax=ax.inset_axes((1.03, 0, 0.03, 1)), label="Value")


def line(number: int, *, marked: bool = False) -> LineLook:
    """Return the look of the nth line. Colour is never all that tells two apart."""
    look: LineLook = {
        "color": PALETTE[number % len(PALETTE)],
        "linestyle": _DASHES[number % len(_DASHES)],
    }
    return look | {"marker": _MARKERS[number % len(_MARKERS)]} if marked else look


def chosen(lines: Mapping[str, _T], labels: Collection[str] | None) -> dict[str, _T]:
    """Return the lines that `labels` names, in its order, or all of them."""
    names = list(lines if labels is None else labels if np.iterable(labels) else [labels])
    names = [labels] if isinstance(labels, str) else names
    for name in names:
        if name not in lines:
            raise ValueError(f"no label {name!r}; {checks.suggestion(name, list(map(str, lines)))}")
    if not names:
        raise ValueError("there is nothing to draw; give at least one label")
    return {name: lines[name] for name in names}


def optimum_line(ax: Axes, optimum: float | None) -> list[tuple[Line2D, str]]:
    """Draw a dotted line, if there is an optimum, and return its entries for the legend."""
    if optimum is None or (isinstance(optimum, float) and not math.isfinite(optimum)):
        return []
    level = checks.number("optimum", optimum)
    return [(ax.axhline(level, color="#555555", linestyle=":"), f"optimum, {level:.4g}")]


def numbers(values: Floats) -> list[str]:
    """Write values briefly, with the same decimals in each."""
    largest = abs(values[np.isfinite(values)]).max(initial=0)
    if not 0.01 <= largest < 1e5:
        return [f"{value:z.2g}" for value in values]
    decimals = 0 if largest >= 100 else 1 if largest >= 10 else 2 if largest >= 0.1 else 3
    return [f"{value:z.{decimals}f}" for value in values]


def literal(words: str) -> dict[str, object]:
    """Return text properties that show a user's words as typed: no maths, and any script."""
    families = [*rcParams["font.family"], *_wide_families()]
    lines = map(escaped, words.translate(_NOT_XML).split("\n"))
    return {"text": "\n".join(lines), "parse_math": False, "fontfamily": families}


def legend(ax: Axes, entries: Sequence[tuple[Artist, str]], **place: Any) -> None:
    """Add entries to the legend. Labels are set afterwards, as matplotlib hides "_name"."""
    if (old := ax.get_legend()) is not None:
        entries = [
            *zip(
                filter(None, old.legend_handles),
                (t.get_text() for t in old.get_texts()),
                strict=True,
            ),
            *entries,
        ]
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
