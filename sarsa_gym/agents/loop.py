"""The one loop behind learning, evaluation and studies, in CPython and compiled alike."""

from dataclasses import dataclass, field
from typing import Generic, Protocol, TypeVar

from sarsa_gym.core.protocol import Step, Task


class Player(Protocol):
    """Whatever picks the actions: a learning rule, or a fixed policy."""

    def choose(self, state: int) -> int: ...

    def observe(self, step: Step) -> None: ...

    def step_cost(self) -> int: ...


class Recorder(Protocol):
    """Whatever keeps the results."""

    def record(self, total: float, length: int, truncated: bool) -> bool:
        """Note a finished episode, and return whether the loop should pause."""


PlayerT = TypeVar("PlayerT", bound=Player)
RecorderT = TypeVar("RecorderT", bound=Recorder)


@dataclass(slots=True)
class Loop(Generic[PlayerT, RecorderT]):
    """A kernel class that plays episodes. It can pause after any step, to no effect on results."""

    task: Task
    player: PlayerT
    recorder: RecorderT
    episodes_left: int
    steps_left: int  # Counted down when an episode ends.
    max_episode_steps: int
    finished: bool = False
    length: int = 0
    cutoff: int = 0
    total: float = 0.0
    step: Step = field(default_factory=Step)

    def advance(self, steps: int) -> int:
        """Play up to `steps` steps, and return how many were played."""
        step = self.step
        taken = 0
        for taken in range(1, steps + 1):  # noqa: B007
            if self.length == 0:
                step.state = self.task.reset()
                step.action = self.player.choose(step.state)
                self.total = 0.0
                self.cutoff = min(self.max_episode_steps, self.steps_left)
            self.task.step(step)
            self.length += 1
            if self.length == self.cutoff:
                step.truncated = True
            self.player.observe(step)
            self.total += step.reward
            step.state = step.next_state
            step.action = step.next_action
            if step.terminated or step.truncated:
                pause = self.end_episode()
                if pause:
                    break
        return taken

    def end_episode(self) -> bool:
        """Record the episode, and return whether to pause."""
        pause = self.recorder.record(self.total, self.length, not self.step.terminated)
        self.episodes_left -= 1
        self.steps_left -= self.length
        self.length = 0
        self.finished = self.episodes_left == 0 or self.steps_left == 0
        return pause or self.finished
