"""Any Gymnasium env as a Task: calls `reset` and `step`, and checks what they return."""

import math
import reprlib
from typing import Any

import numpy as np

from sarsa_gym.agents.codecs import Integer
from sarsa_gym.agents.table import Table
from sarsa_gym.core.protocol import Step

_OLD_API = "as Gymnasium's API says; an env for the old gym package needs porting, or shimmy"


class GymTask:
    """Translates between an env's observations and actions and a table's rows and columns."""

    __slots__ = (
        "_actions", "_env", "_hashable", "_known", "_options", "_seed", "_table", "_use_masks",
    )  # fmt: skip

    def __init__(self, env: Any, table: Table, options: dict[str, Any] | None, use_masks: bool) -> None:
        self._env, self._table, self._options, self._use_masks = env, table, options, use_masks
        self._known, self._hashable = table.known, table.observations.hashable
        self._seed: int | None = None
        # An env may change an array that it is given, so only numbers are made ahead.
        plain = isinstance(table.actions, Integer)
        self._actions = list(map(table.action, table.every_action)) if plain else None

    def seed(self, seed: int) -> None:
        """Seed the next reset."""
        self._seed = seed

    def reset(self) -> int:
        """Begin an episode and return its first state."""
        if self._options is not None:
            result = self._env.reset(seed=self._seed, options=dict(self._options))
        else:
            result = self._env.reset() if self._seed is None else self._env.reset(seed=self._seed)
        self._seed = None
        if not (isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], dict)):
            raise TypeError(f"reset must return (observation, info), {_OLD_API}")
        observation, info = result
        state = self._table.admit(observation)
        if self._use_masks:
            self._table.set_mask(state, info.get("action_mask"))
        return state

    def step(self, step: Step) -> None:
        """Play `step.action`, and fill in the reward, the next state and the two flags."""
        table, actions = self._table, self._actions
        result = self._env.step(actions[step.action] if actions else table.action(step.action))
        try:
            observation, reward, step.terminated, step.truncated, info = result
        except (TypeError, ValueError):
            raise TypeError(f"step must return five values, {_OLD_API}") from None
        if type(reward) is int:
            step.reward = reward + 0.0
        elif type(reward) is float and reward - reward == 0.0:
            step.reward = reward
        else:
            step.reward = read_reward(reward)
        try:
            step.next_state = self._known[observation] if self._hashable else table.admit(observation)
        except (KeyError, TypeError):
            step.next_state = table.admit(observation)
        if ("action_mask" in info or table.masks is not None) and self._use_masks:
            note_mask(table, step, info.get("action_mask"))


def note_mask(table: Table, step: Step, mask: Any) -> None:
    """Remember the mask that came with `step`. At an episode's end, it may allow nothing."""
    if not step.terminated and not (step.truncated and mask is not None and not np.any(mask)):
        table.set_mask(step.next_state, mask)


def read_reward(reward: Any) -> float:
    """Return a reward as a finite float."""
    if not isinstance(reward, float | int | np.floating | np.integer):
        values = np.asarray(reward)
        if values.size != 1 or values.dtype.kind == "U" or reward is None:
            raise ValueError(
                f"the reward {reprlib.repr(reward)} is not one number; "
                "reduce a vector to a scalar with gymnasium.wrappers.TransformReward"
            )
        reward = values.item()
    if not math.isfinite(reward):
        raise ValueError(f"the reward is {reward}; fix the env so that rewards are finite numbers")
    return float(reward)
