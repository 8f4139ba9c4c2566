"""Runs a Loop in blocks. Ctrl-C, progress, callbacks and growth all happen between them."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self

import gymnasium as gym

from sarsa_gym.agents.binding import Binding
from sarsa_gym.agents.history import Log
from sarsa_gym.agents.loop import Loop, PlayerT, RecorderT
from sarsa_gym.core import checks
from sarsa_gym.core.interrupts import insisting_on_ctrl_c
from sarsa_gym.core.protocol import Task

RUNAWAY_STEPS = 1_000_000
_BLOCK_SECONDS = 0.05
_INLINE_AT = 1_000


@dataclass(frozen=True)
class Budget:
    """How long to play. Whatever is not limited is `checks.UNLIMITED`."""

    episodes: int
    steps: int
    max_episode_steps: int

    @classmethod
    def checked(cls, episodes: Any, steps: Any, max_episode_steps: Any) -> Self:
        """Return the budget for these arguments of `learn`."""
        if (episodes is None) == (steps is None):
            given = "neither" if episodes is None else "both"
            raise ValueError(f"give exactly one budget, episodes or steps; got {given}")
        return cls(
            checks.limit("episodes", episodes),
            checks.limit("steps", steps),
            checks.limit("max_episode_steps", max_episode_steps),
        )

    @property
    def unit(self) -> str:
        """What the budget counts."""
        return "episode" if self.steps == checks.UNLIMITED else "step"

    @property
    def total(self) -> int:
        """How many of `unit`."""
        return min(self.episodes, self.steps)

    def loop(self, task: Task, player: PlayerT, recorder: RecorderT) -> Loop[PlayerT, RecorderT]:
        """Return a loop that has this budget to spend."""
        return Loop(task, player, recorder, self.episodes, self.steps, self.max_episode_steps)


class Engine:
    """Advances a kernel object in CPython or compiled, a twentieth of a second at a time."""

    def __init__(self, kernel: Any, loop: Loop[Any, Any], binding: Binding) -> None:
        self._kernel, self._loop, self._compiled = kernel, loop, binding.compiled
        self._block = 2**14 if binding.compiled else 64
        open_ended = loop.steps_left == loop.max_episode_steps == checks.UNLIMITED
        self._guarded = open_ended and not has_time_limit(binding.env)
        self.rebind()

    def rebind(self) -> None:
        """Take up arrays that have been replaced."""
        self._advance: Callable[[int], object] = self._kernel.advance
        self._inlined = False
        if self._compiled:
            from sarsa_gym.jit import Program

            self._advance = Program(self._kernel).advance

    def advance(self) -> None:
        """Play one block."""
        loop = self._loop
        # Steps can grow dear faster than timing shows it, and Ctrl-C waits for a compiled block.
        steps = min(self._block, 1 + 2**27 // loop.player.step_cost())
        if self._guarded:
            steps = min(steps, RUNAWAY_STEPS - loop.length)
        began = time.perf_counter()
        self._advance(steps)
        seconds = time.perf_counter() - began
        # Capped, as a block that paused early says little about the speed.
        self._block = int(
            min(4 * self._block, 2**21, 1 + steps * _BLOCK_SECONDS / (seconds + 1e-9))
        )
        # Short jobs, and the first steps under a debugger, run the methods as they are written.
        if not self._compiled and not self._inlined and self._block > _INLINE_AT:
            from sarsa_gym.inline import inline

            self._advance, self._inlined = inline(self._kernel), True
        if self._guarded and loop.length >= RUNAWAY_STEPS:
            raise RuntimeError(
                f"an episode has run for {RUNAWAY_STEPS:,} steps, and the env has no time limit; "
                "give a budget of steps, or set max_episode_steps"
            )


def play(
    loop: Loop[Any, Log],
    binding: Binding,
    carry_on: Callable[[], bool] | None = None,
    every: int = 1,
    *,
    progress: bool = False,
) -> None:
    """Spend the loop's budget, asking `carry_on` after each `every` episodes."""
    budget = Budget(loop.episodes_left, loop.steps_left, loop.max_episode_steps)
    ask_at, log = every if carry_on else checks.UNLIMITED, loop.recorder
    with (
        insisting_on_ctrl_c() as check,
        progress_bar(budget.total, budget.unit, shown=progress) as show,
    ):
        engine = Engine(loop, loop, binding)
        while not loop.finished:
            check()
            if log.size == len(log.returns):
                log.grow(min(4 * log.size, budget.total))
                engine.rebind()
            log.pause_at = min(ask_at, len(log.returns))
            engine.advance()
            show(
                log.size
                if budget.unit == "episode"
                else budget.steps - loop.steps_left + loop.length
            )
            if carry_on and log.size == ask_at:
                ask_at += every
                if not carry_on():
                    return


@contextmanager
def progress_bar(total: int, unit: str, *, shown: bool) -> Iterator[Callable[[int], object]]:
    """Yield a function that takes how much is done."""
    if not shown:
        yield lambda done: None
        return
    from tqdm.auto import tqdm

    with tqdm(total=total, unit=unit, unit_scale=total >= 10_000, leave=False) as bar:
        yield lambda done: bar.update(done - bar.n)


def has_time_limit(env: Any) -> bool:
    """Say whether `env` is known to cut long episodes off."""
    if isinstance(env, gym.wrappers.TimeLimit):
        return True
    if isinstance(env, gym.Wrapper):
        return has_time_limit(env.env)
    return getattr(getattr(env, "__dict__", {}).get("spec"), "max_episode_steps", None) is not None
