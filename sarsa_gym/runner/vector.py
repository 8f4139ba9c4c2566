"""Plays a Gymnasium vector env, with a loop and a lane for each of its envs."""

from collections import deque
from collections.abc import Iterator
from typing import TypedDict, Unpack

import numpy as np
from gymnasium.vector import AutoresetMode

from sarsa_gym.kernels.protocols import Recorder, State, Step
from sarsa_gym.runner.budget import Budget
from sarsa_gym.runner.encoders import Encoder
from sarsa_gym.runner.gym_task import ResultReader
from sarsa_gym.runner.loop import Loop
from sarsa_gym.runner.runner import Runner
from sarsa_gym.runner.subenvs import SubEnvs
from sarsa_gym.spaces.masks import KEY, find_mask, read_mask
from sarsa_gym.util.checks import UNLIMITED
from sarsa_gym.util.wrappers import Info, VectorEnv

_INFO_KEYS = (KEY, "final_obs", "final_info")


class _Reset(TypedDict, total=False):
    seed: int | None
    options: Info | None


class _Lane(ResultReader):
    """A Task for one env of the vector. It hands over what has already happened."""

    def __init__(self, encoder: Encoder, *, has_mask_method: bool) -> None:
        super().__init__(encoder, (lambda: self.answer) if has_mask_method else None)
        self.shown: tuple[object, Info] = None, {}  # Where the env is now,
        self.shown_mask: object = None  # and what its `action_masks()` gave there.
        self.result: tuple[object, ...] = ()  # Its last step,
        self.result_mask: object = None  # which in same-step mode may have ended elsewhere.
        self.answer: object = None  # Whichever of those two masks is being read.
        self.fresh = False  # It has been reset, and not stepped since.
        self.over = False  # Its episode has ended, and it has not been reset since.

    def seed(self, seed: int) -> None:
        """The vector env seeds all its envs at once."""

    def reset(self) -> State:
        self.answer = self.shown_mask
        return self.state(*self.shown)

    def step(self, step: Step) -> None:
        self.answer = self.result_mask
        self.fill(step, self.result)

    def any_action(self) -> int:
        """Return a legal action, for an env that must go on with the others unrecorded."""
        if self.over or not self.encoder.use_masks:
            return 0
        self.answer = self.shown_mask
        return int(read_mask(self.encoder.actions.codec, self.mask(*self.shown)).argmax())


class _Pausing:
    """A Recorder that remembers when another has asked for a pause."""

    def __init__(self, recorder: Recorder) -> None:
        self.recorder, self.asked = recorder, False

    def record(self, total: float, length: int, truncated: bool, explored: int) -> bool:
        self.asked = self.recorder.record(total, length, truncated, explored)
        return self.asked


class VectorLoop:
    """Shares a budget equally between the envs, and takes in their steps one by one."""

    def __init__(
        self,
        env: VectorEnv,
        runner: Runner,
        budget: Budget,
        recorder: Recorder,
        options: Info | None,
        seed: int,
    ) -> None:
        self.player, self._encoder, count = runner.player, runner.encoder, env.num_envs
        self._env, self._options, self._recorder = env, options, _Pausing(recorder)
        self._subenvs = subenvs = SubEnvs(env, use_masks=runner.encoder.use_masks)
        if options is not None and not subenvs.resets_alone:
            raise ValueError(
                f"{type(env.unwrapped).__name__} cannot reset one env alone, as reset_options "
                "needs; make it with vectorization_mode='sync'"
            )
        runner.registry.grow(lane=count)
        self._lanes = [
            _Lane(runner.encoder, has_mask_method=subenvs.has_masks) for _ in range(count)
        ]
        self.loops = []
        for number, lane in enumerate(self._lanes):
            episodes, steps = (
                total if total == UNLIMITED else (total + count - 1 - number) // count
                for total in (budget.episodes, budget.steps)
            )
            limits = episodes, steps, budget.max_episode_steps
            loop = Loop(lane, self.player, self._recorder, *limits, Step(lane=number))
            loop.finished = 0 in (episodes, steps)
            self.loops.append(loop)
        self._pending: deque[Loop] = deque()  # Those that have yet to take in the last step.
        self._seed: int | None = seed

    @property
    def finished(self) -> bool:
        """Whether every env has spent its share."""
        return all(loop.finished for loop in self.loops)

    @property
    def length(self) -> int:
        """The steps of the episodes under way."""
        return sum(loop.length for loop in self.loops)

    @property
    def total(self) -> float:
        """The rewards of the episodes under way."""
        return sum(loop.total for loop in self.loops)

    def in_episode(self) -> bool:
        """Say whether a reset by anyone else would do harm."""
        return not self.finished

    def advance(self, steps: int) -> int:
        """Take in up to `steps` steps of single envs, and return how many."""
        self._recorder.asked = False
        for loop in self.loops:
            loop.player = self.player
        if self._seed is not None:
            self._start()
        for taken in range(1, steps + 1):
            while not self._pending:
                self._reset_envs()
                self._step_envs([self._action(*each) for each in self._each()])
            (loop := self._pending.popleft()).advance(1)
            if loop.cutoff == 0 and (self._recorder.asked or self.finished):
                return taken
        return steps

    def _each(self) -> Iterator[tuple[_Lane, Loop]]:
        return zip(self._lanes, self.loops, strict=True)

    def _start(self) -> None:
        every = [True] * len(self._lanes)
        if self._subenvs.keeps_autoresets:  # Only a step uses up those that earlier use has left.
            self._reset(every, seed=self._seed, options=self._options)
            self._step_envs([lane.any_action() for lane in self._lanes])
        self._reset(every, seed=self._seed, options=self._options)
        self._seed = None

    def _reset_envs(self) -> None:
        """Reset the envs that have a new episode to play, and will not do it for themselves."""
        given = self._options is not None
        by_hand = given or self._subenvs.mode == AutoresetMode.DISABLED
        due = [
            by_hand if lane.over else _is_between(loop) and (given or not lane.fresh)
            for lane, loop in self._each()
        ]
        if any(due) and (by_hand or self._subenvs.resets_alone):
            self._reset(due, options={**(self._options or {}), "reset_mask": np.array(due)})
        elif any(due) and not any(loop.cutoff for loop in self.loops):
            self._reset([True] * len(due))

    def _reset(self, due: list[bool], **how: Unpack[_Reset]) -> None:
        numbers = [number for number, wanted in enumerate(due) if wanted]
        self._subenvs.cancel_autoresets([n for n in numbers if self._lanes[n].over])
        shown = self._split(*self._env.reset(**how))
        for number, mask in zip(numbers, self._masks(numbers, shown), strict=True):
            lane = self._lanes[number]
            lane.shown, lane.shown_mask, lane.fresh, lane.over = shown[number], mask, True, False

    def _action(self, lane: _Lane, loop: Loop) -> int:
        if lane.fresh and _is_between(loop):
            loop.begin_episode()
        return loop.step.action if loop.cutoff else lane.any_action()

    def _step_envs(self, columns: list[int]) -> None:
        actions, same_step = self._encoder.actions, self._subenvs.mode == AutoresetMode.SAME_STEP
        batch = actions.codec.stack([actions[column] for column in columns])
        observations, rewards, terminated, truncated, infos = self._subenvs.step(batch)
        shown = self._split(observations, infos)
        live = [n for n in range(len(shown)) if same_step or not terminated[n]]
        masks = dict(zip(live, self._masks(live, shown), strict=True))
        for number, (lane, loop) in enumerate(self._each()):
            lane.shown, lane.shown_mask = last, mask = shown[number], masks.get(number)
            lane.fresh, lane.over = lane.over, False
            if lane.fresh:  # That was the reset of next-step mode, and no step at all.
                continue
            flags = bool(terminated[number]), bool(truncated[number])
            if any(flags) and same_step:
                lane.fresh, last = True, (last[1]["final_obs"], last[1].get("final_info", {}))
                if mask is not None and not flags[0] and loop.cutoff and self._encoder.learning:
                    mask = self._subenvs.final_mask(number)
            lane.over = any(flags) and not same_step
            lane.result, lane.result_mask = (last[0], rewards[number], *flags, last[1]), mask
            if loop.cutoff:
                self._pending.append(loop)

    def _masks(self, numbers: list[int], shown: list[tuple[object, Info]]) -> list[object]:
        """Return what some envs' `action_masks()` give, unless masks have come another way."""
        if self._subenvs.has_masks and any(find_mask(*shown[n]) is None for n in numbers):
            return self._subenvs.masks(numbers)
        return [None] * len(numbers)

    def _split(self, observations: object, infos: Info | list[Info]) -> list[tuple[object, Info]]:
        """Return each env's observation and info."""
        if isinstance(infos, dict):  # A wrapper may have made it a list already.
            wanted = {k: infos[k] for key in _INFO_KEYS for k in (key, f"_{key}") if k in infos}
            infos = [_share_of(wanted, number) for number in range(len(self._lanes))]
        return list(zip(self._encoder.observations.codec.split(observations), infos, strict=True))


def _is_between(loop: Loop) -> bool:
    return not (loop.cutoff or loop.finished)


def _share_of(infos: Info, number: int) -> Info:
    """Return one env's part of a vector env's info, where "_key" says who has "key"."""
    return {
        key: _share_of(values, number) if isinstance(values, dict) else values[number]
        for key, values in infos.items()
        if not str(key).startswith("_") and (f"_{key}" not in infos or infos[f"_{key}"][number])
    }
