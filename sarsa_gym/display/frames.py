"""The pictures behind `render_mode="rgb_array"`."""

import contextlib
import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from sarsa_gym.display import sketch, text
from sarsa_gym.models.layouts import GridLayout
from sarsa_gym.models.mdp import TabularMDP

_SIDE = 512
_AGENT, _INK = sketch.PALETTE[0], "#222222"


def draw_frame(mdp: TabularMDP, state: int) -> NDArray[np.uint8]:
    """Return a picture of the task with the agent in `state`. Large tasks are shown around it."""
    image = _grid(mdp.layout, state) if isinstance(mdp.layout, GridLayout) else _graph(mdp, state)
    return np.array(image)


def _grid(layout: GridLayout, state: int) -> Image.Image:
    rows, columns = text.window(layout, state)
    side = min(64, 640 // max(len(rows), len(columns)) // 16 * 16)  # Video codecs like 16s.
    image = Image.new("RGB", (side * len(columns), side * len(rows)))
    pen = ImageDraw.Draw(image)
    for y, row in enumerate(rows):
        for x, column in enumerate(columns):
            cell, corner = layout.cells[row][column], complex(x, y) * side
            centre = corner + complex(side, side) / 2
            pen.rectangle(_box(centre, side / 2), sketch.CELL_COLOURS.get(cell, "white"), "#BBBBBB")
            if cell in "GHC":
                pen.text(_point(centre), cell, _INK, _font(side * 5 // 8, wide=False), "mm")
            if divmod(state, layout.shape[1]) == (row, column):
                pen.ellipse(_box(centre, side * 0.32), _AGENT, "white", 2)
    return image


def _graph(mdp: TabularMDP, state: int) -> Image.Image:
    shown = list(range(mdp.n_states)) if mdp.n_states <= sketch.MAX_NODES else []
    shown = (
        shown or list(dict.fromkeys([state, *sketch.edges_from(mdp, state)]))[: sketch.MAX_NODES]
    )
    shown = [node for node in shown if node == state or text.state_name(mdp, node)]
    middle, radius = complex(_SIDE, _SIDE) / 2, min(36, 480 // len(shown))
    places = {s: middle + 0.38 * _SIDE * at.conjugate() for s, at in sketch.ring(shown).items()}
    image = Image.new("RGB", (_SIDE, _SIDE), "white")
    pen = ImageDraw.Draw(image)
    for source, place in places.items():
        colour, width = (_AGENT, 3) if source == state else ("#999999", 1)
        for target in sketch.edges_from(mdp, source).keys() & places.keys():
            if target == source:
                outwards = (place - middle) / abs(place - middle)
                pen.ellipse(_box(place + outwards * radius, radius / 2), None, colour, width)
                continue
            heading = (places[target] - place) / abs(places[target] - place)
            tip = places[target] - heading * radius
            pen.line([_point(place), _point(tip)], colour, width)
            pen.polygon([_point(tip + heading * barb) for barb in (0, -14 + 6j, -14 - 6j)], colour)
    for node, place in places.items():
        fill = "#D6EAF8" if mdp.live[node] else sketch.CELL_COLOURS["G"]
        pen.ellipse(_box(place, radius), fill, *((_AGENT, 7) if node == state else (_INK, 1)))
        name = text.state_name(mdp, node)[:24]
        font = _font(16, wide=not name.isascii())
        pen.text(_point(place), name, _INK, font, "mm", stroke_width=2, stroke_fill=fill)
    return image


def _point(at: complex) -> tuple[float, float]:
    return at.real, at.imag


def _box(centre: complex, radius: float) -> tuple[float, float, float, float]:
    return centre.real - radius, centre.imag - radius, centre.real + radius, centre.imag + radius


@functools.cache
def _font(size: int, *, wide: bool) -> Any:
    for _, file in sketch.WIDE_FONTS if wide else ():
        with contextlib.suppress(OSError):
            return ImageFont.truetype(file, size)
    return ImageFont.load_default(size)
