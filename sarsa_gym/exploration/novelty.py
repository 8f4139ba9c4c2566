"""What covering steers by, on a table and on features alike. docs/exploration.md has the equations.

It is learning real-time A* (Korf, 1990) with no goal.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import sqrt

from sarsa_gym.exploration.explorers import greedy
from sarsa_gym.kernels.fields import Buffer, Setting, per_pair


@dataclass(slots=True, kw_only=True)
class Novelty:
    """Rates each pair by how long what lies beyond it has been neglected, and limits covering."""

    per_pair_tried: Setting[float] = 60.0  # Covering gets this many steps for each pair tried,
    per_root_step: Setting[float] = 50.0  # and this many times the square root of all steps.
    step_size: Setting[float] = 0.5
    covered: int = 0
    pairs: int = 0
    tried: Buffer = per_pair(False, bool)
    novelty: Buffer = per_pair(0.0)  # A covering step takes the action with the most.

    def mark(self, row: int, action: int) -> bool:
        """Note that a pair has been tried, and return whether it is new."""
        if self.tried[row][action]:
            return False
        self.tried[row][action] = True
        self.pairs += 1
        return True

    def best(self, row: int, legal: Sequence[int]) -> float:
        """Return the most novelty that a legal action has."""
        most: float = self.novelty[row][greedy(self.novelty[row], legal)[0]]
        return most

    def back_up(self, row: int, action: int, target: float) -> None:
        """Move a pair's novelty towards a target. The first move is whole."""
        own = self.novelty[row]
        own[action] += (target - own[action]) * (self.step_size if own[action] else 1.0)

    def budget(self, steps: int, share: float) -> float:
        """Return how many of so many steps may cover, within a `share` of them."""
        return min(
            share * steps, self.per_pair_tried * self.pairs + self.per_root_step * sqrt(steps)
        )
