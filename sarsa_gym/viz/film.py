"""A GIF of an env's frames, each with a caption."""

import io
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from sarsa_gym.util.files import PathLike, replacing
from sarsa_gym.viz.frames import font

_NARROWEST, _LINE, _MARGIN = 288, 20, 6
_SHORTEST_FRAME, _LAST_FRAME = 20, 2_000  # Milliseconds. Browsers slow a quicker GIF right down.


def gif(pictures: Sequence[Image.Image], milliseconds: float) -> bytes:
    """Return a GIF that loops, and rests on its last picture."""
    each, file = max(milliseconds, _SHORTEST_FRAME), io.BytesIO()
    times = [each] * (len(pictures) - 1) + [max(each, _LAST_FRAME)]
    pictures[0].save(file, "GIF", save_all=True, append_images=pictures[1:], duration=times, loop=0)
    return file.getvalue()


class Film:
    """Collects frames, and then saves them."""

    def __init__(self) -> None:
        self._pictures: list[Image.Image] = []

    def add(self, frame: object, caption: list[str]) -> None:
        """Add a frame, with lines of text under it."""
        if frame is None or isinstance(frame, str):
            raise ValueError("this env draws no pictures; watch it without --gif")
        scene = Image.fromarray(np.asarray(frame))
        size = max(scene.width, _NARROWEST), scene.height + _LINE * len(caption) + 2 * _MARGIN
        picture = Image.new("RGB", size, "white")
        picture.paste(scene, ((picture.width - scene.width) // 2, 0))
        for number, line in enumerate(caption):
            place = _MARGIN, scene.height + _MARGIN + _LINE * number
            ImageDraw.Draw(picture).text(place, line, "black", font(15, wide=not line.isascii()))
        self._pictures.append(picture.quantize(method=Image.Quantize.FASTOCTREE))

    def save(self, path: PathLike, fps: float) -> None:
        """Write the GIF."""
        with replacing(path) as file:
            file.write(gif(self._pictures, 1000 / fps))
