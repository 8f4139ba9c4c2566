"""Where agents and environments meet.

A *kernel class* is a dataclass whose fields are numbers, arrays, Streams and other kernel
classes. Its methods are ordinary Python, which `sarsa_gym.jit` can also compile.
"""

from dataclasses import dataclass
from typing import Annotated, Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]

# A kernel field that is only indexed: memoryviews suit CPython, and arrays suit compiled code.
Buffer: TypeAlias = Any
# A kernel field that never changes. Compiled code is specialised on its value.
Constant: TypeAlias = Annotated[int, "constant"]


@dataclass(slots=True)
class Step:
    """One transition, S A R S' A', with states and actions as table indices."""

    state: int = 0
    action: int = 0
    reward: float = 0.0
    next_state: int = 0
    next_action: int = 0
    terminated: bool = False
    truncated: bool = False
    next_action_given: bool = False  # A user's own loop has chosen A' already.


class Task(Protocol):
    """An environment as the training loop sees it."""

    def seed(self, seed: int) -> None:
        """Seed the next reset."""

    def reset(self) -> int:
        """Begin an episode and return its first state."""

    def step(self, step: Step) -> None:
        """Play `step.action`, and fill in the reward, the next state and the two flags."""


class CompiledTask(Task, Protocol):
    """A Task that is a kernel class. An env offers one through a `compiled_task()` method."""

    seen: Buffer  # Under masks, which live states have been shown to the agent.

    def masks(self) -> Bools | None:
        """Return the mask that comes with each state, if the env gives masks."""


def compiled_task(env: object) -> CompiledTask | None:
    """Return the compiled form of `env`'s own reset and step, if it has one."""
    # Asks the class, so that a wrapper which forwards attributes is never bypassed.
    offer = getattr(type(env), "compiled_task", None)
    return offer(env) if offer else None
