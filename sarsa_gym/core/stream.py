"""A stream of uniform numbers that CPython and compiled code draw from alike."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, compress, repeat
from operator import length_hint
from typing import Any

import numpy as np

_BLOCK = 512


@dataclass(slots=True, init=False)
class Stream:
    """The numbers of `np.random.default_rng(seed).random()`, at a tenth of the cost per call."""

    numbers: Iterator[float]
    origin: Any
    countdown: Iterator[bool]  # Tells how many numbers have been handed out.

    def __init__(self, seed: int = 0, branch: int = 0) -> None:
        self.seed(seed, branch)

    def random(self) -> float:
        """Return the next number, from [0, 1)."""
        return next(self.numbers)

    def seed(self, seed: int, branch: int) -> None:
        """Start again. Each `branch` of a seed is independent, and branch 0 is numpy's own."""
        self._start(np.random.PCG64(seed + (branch << 64)))

    @property
    def state(self) -> tuple[int, int]:
        """PCG64's 128-bit state and increment after the numbers handed out so far."""
        bits = np.random.PCG64(0)
        bits.state = self.origin
        words = bits.advance(sys.maxsize - length_hint(self.countdown)).state["state"]
        return words["state"], words["inc"]

    @state.setter
    def state(self, value: tuple[int, int]) -> None:
        bits = np.random.PCG64(0)
        bits.state = self.origin | {"state": {"state": value[0], "inc": value[1]}}
        self._start(bits)

    def _start(self, bits: np.random.PCG64) -> None:
        # Built from C iterators alone: they are fast, and Ctrl-C cannot break one halfway.
        self.origin, self.countdown = bits.state, repeat(True, sys.maxsize)
        blocks = map(np.ndarray.tolist, map(np.random.Generator(bits).random, repeat(_BLOCK)))
        self.numbers = compress(chain.from_iterable(blocks), self.countdown)
