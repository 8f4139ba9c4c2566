"""Runs loops in blocks. Ctrl-C, progress, callbacks and growth all happen between them."""

import time
from collections.abc import Callable
from typing import Any

from sarsa_gym.core.checks import UNLIMITED
from sarsa_gym.core.interrupts import insisting_on_ctrl_c
from sarsa_gym.core.wrappers import time_limit
from sarsa_gym.learning.loop import Loop
from sarsa_gym.running.budget import Budget, progress_bar
from sarsa_gym.running.gym_task import GymTask
from sarsa_gym.running.history import Log
from sarsa_gym.running.seat import Seat

RUNAWAY_STEPS = 1_000_000
_BLOCK_SECONDS = 0.05


class Engine:
    """Advances a loop, or a kernel around it, a twentieth of a second at a time."""

    def __init__(self, env: Any, seat: Seat, loop: Loop, kernel: Any = None) -> None:
        self.steps = 0  # Played so far.
        self._seat, self._loop, self._kernel = seat, loop, kernel or loop
        self._compiled = not isinstance(loop.task, GymTask)
        self._block = 2**14 if self._compiled else 64
        self._version = -1
        open_ended = loop.steps_left == loop.max_episode_steps == UNLIMITED
        self._guarded = open_ended and time_limit(env) is None

    def run(self, between: Callable[[], int]) -> None:
        """Play to the end. `between` says how many steps the next block may take; 0 stops."""
        with insisting_on_ctrl_c() as check:
            while (allowed := between()) and not self._kernel.finished:
                check()
                self._play_block(allowed)

    def _play_block(self, allowed: int) -> None:
        memory, loop = self._seat.memory, self._loop
        # Steps can grow dear faster than timing shows it, and Ctrl-C waits for a compiled block.
        steps = memory.make_room(min(allowed, self._block, 1 + 2**27 // self._seat.player.cost()))
        if self._guarded:
            steps = min(steps, RUNAWAY_STEPS - loop.length)
        if self._version != memory.version:
            self._version, self._advance = memory.version, self._kernel.advance
            if self._compiled:
                from sarsa_gym.jit import Program

                self._advance = Program(self._kernel).advance
        began = time.perf_counter()
        self.steps += (taken := self._advance(steps))
        seconds = time.perf_counter() - began + 1e-9
        self._block = int(min(4 * self._block, 2**21, 1 + taken * _BLOCK_SECONDS / seconds))
        if self._guarded and loop.length >= RUNAWAY_STEPS:
            raise RuntimeError(
                f"an episode has run for {RUNAWAY_STEPS:,} steps, and the env has no time limit; "
                "give a budget of steps, or set max_episode_steps"
            )


def play(
    engine: Engine,
    seat: Seat,
    budget: Budget,
    log: Log,
    carry_on: Callable[[], bool] | None = None,
    every: int = 1,
    *,
    progress: bool = False,
) -> None:
    """Spend a budget, asking `carry_on` after each `every` episodes."""
    ask_at = every if carry_on else UNLIMITED

    def between() -> int:
        nonlocal ask_at
        show(log.size if budget.unit == "episode" else engine.steps)
        if carry_on and log.size == ask_at:
            ask_at += every
            if not carry_on():
                return 0
        if log.size == len(log.returns) < budget.total:
            log.grow(min(4 * log.size, budget.total))
            seat.memory.version += 1
        log.pause_at = min(ask_at, len(log.returns))
        return UNLIMITED

    with progress_bar(budget.total, budget.unit, shown=progress) as show:
        engine.run(between)
