"""Covering: play that heads for the pairs that it has neglected longest.

It is learning real-time A* (Korf, 1990) with no goal. docs/exploration.md has the equations.
"""

from dataclasses import dataclass
from math import sqrt

from sarsa_gym.exploration.explorers import greedy
from sarsa_gym.kernels.fields import Buffer, Setting, declared, per_pair
from sarsa_gym.kernels.protocols import LegalActions, Step

_NO_LANE = -1


@dataclass(slots=True, kw_only=True)
class Coverage:
    """Divides play into stretches, says which of them cover, and rates the actions for those."""

    share: Setting[float] = 0.9  # The most of all steps that may cover. Within that, it gets
    per_pair_tried: Setting[float] = 60.0  # this many for each pair tried,
    per_root_step: Setting[float] = 50.0  # and this many times the square root of all steps.
    longest: Setting[int] = 1000  # A stretch has at most this many, plus that square root.
    step_size: Setting[float] = 0.5
    covering: bool = False
    steps: int = 0
    covered: int = 0
    pairs: int = 0
    length: int = 0  # The steps of this stretch,
    ends: int = 0  # and the episodes that have ended in it.
    lanes: int = 1  # How many envs take turns.
    last_lane: int = 0
    ended_lane: int = _NO_LANE  # One whose next step will show a start.
    start: Buffer = declared(0, "one", indexes="state")
    tried: Buffer = per_pair(False, bool)
    novelty: Buffer = per_pair(0.0)  # A covering step takes the action with the most.

    def count(self, step: Step) -> bool:
        """Take in a step that is marked as `exploring` or not. Return whether it ends a stretch."""
        if not self.tried[step.state][step.action]:
            self.tried[step.state][step.action] = True
            self.pairs += 1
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
        ahead, own = self.novelty[after], self.novelty[step.state]
        error = ahead[greedy(ahead, legal[after])[0]] - cost - own[step.action]
        own[step.action] += error * (self.step_size if own[step.action] else 1.0)

    def end_stretch(self) -> bool:
        """If the stretch has lasted long enough, choose the kind of the next."""
        episodes, root = 2 * self.lanes - 1, sqrt(self.steps)  # So that each env plays a whole one.
        if self.ends < episodes and self.length < episodes * (self.longest + root):
            return False
        allowed = self.per_pair_tried * self.pairs + self.per_root_step * root
        self.covering = self.covered < min(self.share * self.steps, allowed)
        self.length = self.ends = 0
        return True
