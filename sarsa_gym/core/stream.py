"""A stream of uniform numbers that CPython and compiled code draw from alike."""

import sys
from collections.abc import Callable
from itertools import chain, compress, repeat
from operator import length_hint

import numpy as np

_BLOCK = 512


class Stream:
    """The numbers of `np.random.default_rng(seed).random()`, at a tenth of the cost per call."""

    __slots__ = ("_countdown", "_origin", "random")
    random: Callable[[], float]

    def __init__(self, seed: int = 0, branch: int = 0) -> None:
        self.seed(seed, branch)

    def seed(self, seed: int, branch: int) -> None:
        """Start again. Each `branch` of a seed is independent, and branch 0 is numpy's own."""
        self._start(np.random.PCG64(seed + (branch << 64)))

    @property
    def state(self) -> tuple[int, int]:
        """PCG64's 128-bit state and increment after the numbers handed out so far."""
        bits = np.random.PCG64(0)
        bits.state = self._origin
        words = bits.advance(sys.maxsize - length_hint(self._countdown)).state["state"]
        return words["state"], words["inc"]

    @state.setter
    def state(self, value: tuple[int, int]) -> None:
        bits = np.random.PCG64(0)
        bits.state = {**self._origin, "state": {"state": value[0], "inc": value[1]}}
        self._start(bits)

    def _start(self, bits: np.random.PCG64) -> None:
        # Built from C iterators alone: they are fast, and Ctrl-C cannot break one halfway.
        self._origin = bits.state
        self._countdown = repeat(True, sys.maxsize)
        blocks = map(np.ndarray.tolist, map(np.random.Generator(bits).random, repeat(_BLOCK)))
        self.random = compress(chain.from_iterable(blocks), self._countdown).__next__
