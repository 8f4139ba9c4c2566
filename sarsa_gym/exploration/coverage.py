"""Covering on a table: stretches of play that head for the pairs that are most neglected."""

from dataclasses import dataclass
from math import sqrt

from sarsa_gym.exploration.novelty import Novelty
from sarsa_gym.kernels.fields import Buffer, Setting, declared
from sarsa_gym.kernels.protocols import LegalActions, Step

_NO_LANE = -1


@dataclass(slots=True, kw_only=True)
class Coverage(Novelty):
    """Divides play into stretches, says which of them cover, and rates the actions for those."""

    share: Setting[float] = 0.9  # The most of all steps that may cover.
    longest: Setting[int] = 1000  # A stretch has at most this many, plus the square root of all.
    covering: bool = False
    steps: int = 0
    length: int = 0  # The steps of this stretch,
    ends: int = 0  # and the episodes that have ended in it.
    lanes: int = 1  # How many envs take turns.
    last_lane: int = 0
    ended_lane: int = _NO_LANE  # One whose next step will show a start.
    start: Buffer = declared(0, "one", indexes="state")

    def count(self, step: Step) -> bool:
        """Take in a step that is marked as `exploring` or not. Return whether it ends a stretch."""
        self.mark(step.state, step.action)
        if step.lane == self.ended_lane or self.steps == 0:
            self.start[0], self.ended_lane = step.state, _NO_LANE
        if step.lane == 0:
            self.lanes = self.last_lane + 1
        self.last_lane = step.lane
        self.steps += 1
        self.length += 1
        over = step.terminated or step.truncated
        self.covered += step.exploring
        if over:
            self.ends += 1
            self.ended_lane = step.lane if self.ended_lane == _NO_LANE else self.ended_lane
        return (over or self.length > self.longest) and self.end_stretch()

    def learn(self, step: Step, legal: LegalActions, cost: float) -> None:
        """Move a pair's novelty towards the best that follows it, less `cost`."""
        after = self.start[0] if step.terminated or step.truncated else step.next_state
        self.back_up(step.state, step.action, self.best(after, legal[after]) - cost)

    def end_stretch(self) -> bool:
        """If the stretch has lasted long enough, choose the kind of the next."""
        episodes, root = 2 * self.lanes - 1, sqrt(self.steps)  # So that each env plays a whole one.
        if self.ends < episodes and self.length < episodes * (self.longest + root):
            return False
        self.covering = self.covered < self.budget(self.steps, self.share)
        self.length = self.ends = 0
        return True
