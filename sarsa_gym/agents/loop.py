"""The one loop behind learning, evaluation and studies, in CPython and compiled alike."""

from dataclasses import dataclass, field
from typing import Protocol

from sarsa_gym.core.protocol import Step, Task


class Player(Protocol):
    """Whatever picks the actions: a learning rule, or a fixed policy."""

    def choose(self, state: int) -> int: ...

    def observe(self, step: Step) -> None: ...


class Recorder(Protocol):
    """Whatever keeps the results."""

    def record(self, total: float, length: int, truncated: bool) -> bool:
        """Note a finished episode, and return whether the loop should pause."""


@dataclass(slots=True)
class Loop:
    """A kernel class that plays episodes. It can pause after any step, to no effect on results."""

    task: Task
    player: Player
    recorder: Recorder
    episodes_left: int
    steps_left: int  # Counted down when an episode ends.
    max_episode_steps: int
    length: int = 0
    total: float = 0.0
    step: Step = field(default_factory=Step)

    def finished(self) -> bool:
        """Say whether the budget is spent."""
        return self.episodes_left == 0 or self.steps_left == 0

    def advance(self, steps: int) -> int:
        """Play up to `steps` steps, and return how many of them were not needed."""
        task, player, step = self.task, self.player, self.step
        while steps > 0 and not self.finished():
            if self.length == 0:
                step.state = task.reset()
                step.action = player.choose(step.state)
                self.total = 0.0
            cutoff = min(self.max_episode_steps, self.steps_left)
            length, total, over = self.length, self.total, False
            for length in range(self.length + 1, min(self.length + steps, cutoff) + 1):
                task.step(step)
                if length == cutoff:
                    step.truncated = True
                player.observe(step)
                total += step.reward
                if step.terminated or step.truncated:
                    over = True
                    break
                step.state = step.next_state
                step.action = step.next_action
            steps -= length - self.length
            self.length, self.total = length, total
            if over:
                self.length = 0
                self.episodes_left -= 1
                self.steps_left -= length
                if self.recorder.record(total, length, not step.terminated):
                    break
        return steps
