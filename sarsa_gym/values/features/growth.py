"""Chooses new tilings, by how well they explain recent errors, as boosting chooses its trees."""

import math
from dataclasses import dataclass

from sarsa_gym.kernels.fields import Buffer, Setting, declared, out_of_line
from sarsa_gym.values.features.boards import Board, NoBoard, mix
from sarsa_gym.values.features.sample import Sample
from sarsa_gym.values.features.tilings import MOST_AXES, Tilings

MANY_NUMBERS = 64  # With more, a number's own tiling is small, faint, and leaves out 0.
_AT_ONCE = 4
_WHOLE_MARGIN = 16.0


@dataclass(slots=True, kw_only=True)
class Growth:
    """Each number gets tilings of its own once it varies. The others come from a search."""

    tilings: Tilings
    sample: Sample
    board: Board | NoBoard
    singles: Setting[int]  # For each number.
    single_rows: Setting[int]
    most_searched: Setting[int]
    drafts: Setting[int] = 48
    finest: Setting[float] = 4.5  # An axis has from 1 to 2 ** this tiles across its range.
    differences: Setting[float] = 0.3  # The share of axes that are sums or differences.
    neighbours: Setting[float] = 0.85  # On a board, the share that lie beside the draft's others.
    favour: Setting[float] = 1.0  # Up to the numbers to this power compete for an axis.
    next_row: Buffer = declared(0, "one", counts="row")
    searched: int = 0
    seed: int = 0  # Random numbers of its own leave the agent's alone.
    has_singles: Buffer = declared(False, "number")
    relevance: Buffer = declared(0.0, "number")  # The sum of its scores as a lone axis.
    varying: Buffer = declared(0, "number", indexes="number")
    n_varying: Buffer = declared(0, "one", counts="number")

    def finished(self) -> bool:
        """Say whether all the tilings have been chosen."""
        return self.searched >= self.most_searched // (4 if self.board.sparse else 1)

    @out_of_line
    def grow(self, search: bool) -> None:
        """Add tilings that suit the sample, and empty it."""
        sample, tilings = self.sample, self.tilings
        nonzero, self.n_varying[0] = sample.measure(), 0
        for d in range(len(self.varying)):
            if sample.span(d) > 0.0:
                self.varying[self.n_varying[0]] = d
                self.n_varying[0] += 1
                self.add_singles(d, nonzero)
                if search:
                    self.set_single(d, 4.0)
                    self.relevance[d] += sample.score(tilings, tilings.count[0], False)
        for _ in range(_AT_ONCE if search and self.n_varying[0] else 0):
            if not self.finished():
                self.search()
                self.keep(sample.block, 1.0, False)
                self.searched += 1
        sample.size[0] = 0

    def add_singles(self, d: int, nonzero: float) -> None:
        """Give a number its own tilings, from coarse to fine, unless it has features already."""
        if self.has_singles[d] or (self.board.sparse and self.board.has_kinds_at(d)):
            return
        self.has_singles[d], many = True, len(self.varying) > MANY_NUMBERS
        value = math.sqrt(min(MANY_NUMBERS / 2 / max(nonzero, 1.0), 1.0)) if many else 1.0
        for n in range(self.singles):
            self.set_single(d, math.pow(2.0, 1 + (self.finest - 1) * (n + 0.5) / self.singles))
            self.keep(self.single_rows, value, many)

    def keep(self, rows: int, value: float, skips_zero: bool) -> None:
        """Give the first draft the next free rows."""
        if self.next_row[0] + rows <= self.tilings.size:
            self.tilings.keep(self.next_row[0], rows, value, skips_zero)
            self.next_row[0] += rows

    def search(self) -> None:
        """Leave the best draft first. Half are random, and half change one axis of the best."""
        tilings, best = self.tilings, -math.inf
        kept, draft = tilings.count[0], tilings.count[0] + 1
        for n in range(self.drafts):
            if 2 * n < self.drafts:
                tilings.orders[draft], first = 0, 0
                last = 1 + int(self.random() * 2) + int(self.board.has_kinds_at(self.varying[0]))
            else:
                tilings.copy(kept, draft)
                first = last = int(self.random() * min(tilings.orders[draft] + 1, MOST_AXES))
            for axis in range(first, last + 1):
                self.draw_axis(draft, axis)
            score = self.sample.score(tilings, draft, False)
            if score > best:
                best = score
                tilings.copy(draft, kept)
        self.sample.score(tilings, kept, True)

    def draw_axis(self, t: int, axis: int) -> None:
        """Make an axis a random number, or a sum or difference of two, at a random resolution."""
        sample, d = self.sample, self.draw_number(t, axis)
        across, other, factor = math.pow(2.0, self.random() * self.finest), d, 0.0
        if self.random() < self.differences:
            other = self.varying[int(self.random() * self.n_varying[0])]
        if other != d and sample.span(d) > 0.0:
            ratio = math.log(sample.span(d) / sample.span(other)) / math.log(2.0)
            factor = math.pow(2.0, math.floor(ratio + 0.5)) * (-1 if self.random() < 0.7 else 1)
            across *= 2
        self.set_axis(MOST_AXES * t + axis, d, other, factor, across)
        self.tilings.orders[t] = max(self.tilings.orders[t], axis + 1)

    def draw_number(self, t: int, axis: int) -> int:
        """Return one that the draft lacks: beside its others on a board, or else a relevant one."""
        first, order, d = self.tilings.first, self.tilings.orders[t], 0
        for _ in range(30):
            d = -1
            if order and self.random() < self.neighbours:
                d = self.board.near(
                    first[MOST_AXES * t + int(self.random() * order)], self.random()
                )
            if d < 0:  # The best of a few, or of many.
                for _ in range(int(math.pow(self.n_varying[0], self.favour * self.random()))):
                    rival = self.varying[int(self.random() * self.n_varying[0])]
                    d = rival if d < 0 or self.relevance[rival] > self.relevance[d] else d
            new = self.sample.span(d) > 0.0
            for other in range(order):
                new = new and (other == axis or first[MOST_AXES * t + other] != d)
            if new:
                break
        return d

    def set_single(self, d: int, across: float) -> None:
        """Make the first draft a tiling of one number."""
        t = self.tilings.count[0]
        self.tilings.orders[t] = 1
        self.set_axis(MOST_AXES * t, d, d, 0.0, across)

    @out_of_line
    def set_axis(self, k: int, d: int, other: int, factor: float, across: float) -> None:
        """Cut the sample's range into about `across` tiles, with as many again on each side."""
        sample, tilings = self.sample, self.tilings
        low = sample.lows[d] + min(factor * sample.lows[other], factor * sample.highs[other])
        span = sample.span(d) + abs(factor) * sample.span(other)
        span = span if span > 0.0 else 1.0
        whole = sample.whole[d] and (factor == 0.0 or (sample.whole[other] and abs(factor) >= 1))
        width, margin, shift = (span + whole) / across, span, self.random()
        kinds = factor == 0.0 and self.board.has_kinds_at(d)
        if whole and (width < 1.3 or span <= 3 or (kinds and span < _WHOLE_MARGIN)):
            width, margin, shift = 1.0, max(span, _WHOLE_MARGIN), 0.5  # A tile for each value.
        tilings.first[k], tilings.second[k], tilings.factors[k] = d, other, factor
        tilings.origins[k], tilings.scales[k] = low - margin - shift * width, 1 / width
        tilings.tiles[k] = int((span + 2 * margin) / width + 2) | 1  # Odd, to mix the low bits.

    def random(self) -> float:
        """Return a number from [0, 1)."""
        self.seed = mix(self.seed, 0)
        return self.seed / 2_147_483_647
