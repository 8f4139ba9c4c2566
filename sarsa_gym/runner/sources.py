"""An env as a source of steps: through ordinary reset and step, compiled, or as a vector env."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Protocol

import gymnasium as gym
import numpy as np

from sarsa_gym.kernels.fields import Buffer, Setting
from sarsa_gym.kernels.protocols import Player, Recorder, Step, Task, compiled_task
from sarsa_gym.runner.budget import Budget
from sarsa_gym.runner.encoders import RowEncoder, SeesMasks
from sarsa_gym.runner.gym_task import GymTask
from sarsa_gym.runner.loop import Loop
from sarsa_gym.runner.runner import Runner
from sarsa_gym.runner.vector import VectorLoop
from sarsa_gym.util.checks import ENV_SEEDS, UNLIMITED
from sarsa_gym.util.wrappers import Env, Info, VectorEnv, time_limit

if TYPE_CHECKING:
    from sarsa_gym.jit import Program

RUNAWAY_STEPS = 1_000_000


class Advancing(Protocol):
    """A loop, or a kernel around one."""

    @property
    def finished(self) -> bool: ...

    def advance(self, steps: int) -> int: ...


class EnvSource:
    """A Source that plays an env for a budget, on the fastest reset and step that it offers."""

    _holders: ClassVar[dict[int, list["EnvSource"]]] = {}  # Those that are playing each env.

    def __init__(
        self,
        env: Env | VectorEnv,
        runner: Runner,
        budget: Budget,
        recorder: Recorder,
        options: Info | None,
        seed: int,
    ) -> None:
        if options is not None and not isinstance(options, dict):
            raise TypeError(f"reset_options must be a dict, got {options!r}")
        self.loop: Loop | VectorLoop
        self.compiled, self._registry, self._version = False, runner.registry, -1
        seed = seed if seed < ENV_SEEDS else seed % (ENV_SEEDS - 1)
        if isinstance(env, gym.vector.VectorEnv):
            self.loop = VectorLoop(env, runner, budget, recorder, options, seed)
        else:
            self.compiled = (task := _compiled_task(env, runner)) is not None
            (task := task or GymTask(env, runner.encoder, options)).seed(seed)
            limits = budget.episodes, budget.steps, budget.max_episode_steps
            self.loop = Loop(task, runner.player, recorder, *limits)
        self.kernel: Advancing = self.loop  # A study wraps the loop, to restart it.
        self.steps_left = budget.steps if budget.unit == "step" else 0
        unlimited = budget.steps == budget.max_episode_steps == UNLIMITED
        self._may_run_away = unlimited and time_limit(env) is None
        self._env_id = id(getattr(env, "unwrapped", env))

    @property
    def finished(self) -> bool:
        return self.kernel.finished

    def advance(self, player: Player, steps: int) -> int:
        if self._may_run_away:
            steps = min(steps, RUNAWAY_STEPS - self.loop.length)
        if not self.compiled:
            self._hold_env()
            self.loop.player = player
        taken = (self._program() if self.compiled else self.kernel).advance(steps)
        self.steps_left = max(self.steps_left - taken, 0)
        if self._may_run_away and self.loop.length >= RUNAWAY_STEPS:
            raise RuntimeError(
                f"an episode has run for {RUNAWAY_STEPS:,} steps, and the env has no time limit; "
                "give a budget of steps, or set max_episode_steps"
            )
        return taken

    def unplayed(self) -> list[Step]:
        """Return the next step of each episode under way, which has only its S and A."""
        loops = self.loop.loops if isinstance(self.loop, VectorLoop) else [self.loop]
        return [loop.step for loop in loops if loop.in_episode()]

    def close(self) -> None:
        if self in (holders := self._holders.get(self._env_id, [])):
            holders.remove(self)
        if not holders:
            self._holders.pop(self._env_id, None)

    def _program(self) -> "Program":
        """Return the kernel, compiled."""
        if self._version != self._registry.version:
            from sarsa_gym.jit import Program

            self._bound, self._version = Program(self.kernel), self._registry.version
        return self._bound

    def _hold_env(self) -> None:
        """Refuse to reset an env under another loop, whose episode would go on from elsewhere."""
        if self not in (holders := self._holders.setdefault(self._env_id, [])):
            if any(other.loop.in_episode() for other in holders):
                raise RuntimeError(
                    "this env is in the middle of an episode of learning; evaluate on a second env"
                )
            holders.append(self)


@dataclass(slots=True)
class _Masked:
    """A kernel class that shows a player each mask of a compiled task when it first comes up."""

    task: Task
    player: SeesMasks
    masks: Setting[Buffer]
    shown: Buffer

    def seed(self, seed: int) -> None:
        self.task.seed(seed)

    def reset(self) -> int:
        state: int = self.task.reset()
        self.show(state)
        return state

    def step(self, step: Step) -> None:
        self.task.step(step)
        if not step.terminated:
            self.show(step.next_state)

    def show(self, state: int) -> None:
        if not self.shown[state]:
            self.shown[state] = True
            self.player.see_mask(state, self.masks[state])


def _compiled_task(env: Env, runner: Runner) -> Task | None:
    """A compiled env's states are row numbers, so only a table with every row can take them."""
    encoder = runner.encoder
    if not (runner.compiles and isinstance(encoder, RowEncoder) and encoder.observations.dense):
        return None
    if encoder.watchers or (task := compiled_task(env)) is None:
        return None
    if (masks := task.masks if encoder.use_masks else None) is None:
        if not encoder.masked:
            return task
        # The masks that another env has left must go.
        masks = np.ones((len(encoder.observations), encoder.actions.size), bool)
    encoder.expect_masks()
    return _Masked(task, encoder.player, masks, np.zeros(len(masks), bool))
