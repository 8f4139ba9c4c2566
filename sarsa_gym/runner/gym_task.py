"""A Gymnasium env as a Task: calls `reset` and `step`, and checks what they return."""

import math
import numbers
import reprlib
from collections.abc import Callable
from typing import Any

import numpy as np

from sarsa_gym.kernels.protocols import State, Step
from sarsa_gym.runner.encoders import Encoder
from sarsa_gym.spaces.codecs import Array, Integer
from sarsa_gym.spaces.masks import KEY, EndToEnd, find_mask, mask_method
from sarsa_gym.spaces.numbering import Actions
from sarsa_gym.util.interrupts import interruptible
from sarsa_gym.util.wrappers import Env, Info

_NUMBER = (float, int, np.floating, np.integer)
_RESET_TAKES = ("seed", "options")
_OLD_API = "as Gymnasium's API says; an env for the old gym package needs porting, or shimmy"


class ResultReader:
    """Checks and encodes what `reset` and `step` return, for one env or one of a vector env's."""

    def __init__(self, encoder: Encoder, mask_method: Callable[[], object] | None) -> None:
        self.encoder, self.mask_method = encoder, mask_method
        self.finds_masks = (
            encoder.masked
            or mask_method is not None
            or KEY in encoder.observations.space.get("names", ())
        )
        self.known = None if encoder.watchers else encoder.known
        self._has_parts = isinstance(encoder.actions.codec, Array)

    def state(self, observation: object, info: Info, truncated: bool = False) -> State:
        """Return the state of an observation that is not terminal."""
        if self.encoder.use_masks and (self.finds_masks or KEY in info):
            self.finds_masks = True
            return self.encoder.state(observation, self.mask(observation, info), truncated)
        return self.encoder.state(observation, None)

    def mask(self, observation: object, info: Info) -> object:
        """Return the mask from `info`, the observation or else the env's method, or None."""
        if (mask := find_mask(observation, info)) is not None or self.mask_method is None:
            return mask
        return EndToEnd(self.mask_method()) if self._has_parts else self.mask_method()

    def fill(self, step: Step, result: Any) -> None:
        """Put the reward, the next state and the two flags of `env.step`'s result in `step`."""
        try:
            observation, reward, terminated, truncated, info = result
            masked = KEY in info or self.finds_masks
        except (TypeError, ValueError):
            raise TypeError(f"step must return five values, the last a dict, {_OLD_API}") from None
        # The usual kinds of value are tested here, as a call costs more than the test.
        if type(reward) is int or (type(reward) is float and reward - reward == 0.0):
            step.reward = reward + 0.0
        else:
            step.reward = read_reward(reward)
        step.terminated = terminated is not False and read_flag("terminated", terminated)
        step.truncated = truncated is not False and read_flag("truncated", truncated)
        if self.known is not None and (step.terminated or not masked):
            try:
                step.next_state = self.known[observation]
                return
            except (KeyError, TypeError):
                pass
        if step.terminated:
            step.next_state = self.encoder.final_state(observation)
        else:
            step.next_state = self.state(observation, info, step.truncated)


class GymTask(ResultReader):
    """A Task that calls an env's `reset` and `step`."""

    def __init__(self, env: Env, encoder: Encoder, options: Info | None) -> None:
        super().__init__(encoder, mask_method(env))
        self.env, self.options = env, options
        self.next_seed: int | None = None
        # An env may change an array that it is given, so only numbers are made ahead.
        self.actions: Actions | list[object] = encoder.actions
        if isinstance(encoder.actions.codec, Integer):
            self.actions = [encoder.actions[column] for column in range(encoder.actions.size)]

    def seed(self, seed: int) -> None:
        self.next_seed = seed

    @interruptible
    def reset(self) -> State:
        how: Info = {} if self.next_seed is None else {"seed": self.next_seed}
        if self.options is not None:
            how["options"] = dict(self.options)
        try:
            result = self.env.reset(**how)
        except TypeError as error:
            if not any(f"unexpected keyword argument '{n}'" in str(error) for n in _RESET_TAKES):
                raise
            raise TypeError(f"reset must take seed and options, {_OLD_API}") from error
        self.next_seed = None
        if not (isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], dict)):
            raise TypeError(f"reset must return (observation, info), {_OLD_API}")
        return self.state(*result)

    @interruptible
    def step(self, step: Step) -> None:
        self.fill(step, self.env.step(self.actions[step.action]))


def read_flag(name: str, value: object) -> bool:
    """Return `terminated` or `truncated` as a bool."""
    if isinstance(value, np.ndarray | np.generic) and value.size == 1:
        value = value.item()
    if isinstance(value, int | float) and value in (0, 1):
        return bool(value)
    raise ValueError(f"{name} is {reprlib.repr(value)}; it must be True or False")


def read_reward(reward: Any) -> float:
    """Return a reward as a finite float."""
    if not isinstance(reward, _NUMBER):
        values = np.asarray(reward)
        if values.size != 1 or not isinstance(values.item(), numbers.Number):
            raise ValueError(
                f"the reward {reprlib.repr(reward)} is not one number; "
                "reduce a vector to a scalar with gymnasium.wrappers.TransformReward"
            )
        reward = values.item()
    if not math.isfinite(reward):
        raise ValueError(f"the reward is {reward}; fix the env so that rewards are finite numbers")
    return float(reward)
