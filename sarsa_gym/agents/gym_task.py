"""Any Gymnasium env as a Task: calls `reset` and `step`, and checks what they return."""

import math
import reprlib
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from sarsa_gym.agents.masks import Masks, note_mask, note_next_mask
from sarsa_gym.agents.table import Table
from sarsa_gym.core.protocol import Constant, Step
from sarsa_gym.spaces.codecs import Integer

_NUMBER = (float, int, np.floating, np.integer)
_OLD_API = "as Gymnasium's API says; an env for the old gym package needs porting, or shimmy"


@dataclass(slots=True)
class GymTask:
    """Translates between an env's observations and actions and a table's rows and columns."""

    env: Any
    table: Table
    known: dict[Any, int]
    masks: Masks
    actions: list[Any]
    listed_actions: Constant
    hashable: Constant
    use_masks: Constant
    options: dict[str, Any] | None
    next_seed: int | None = None

    @classmethod
    def of(cls, env: Any, table: Table, use_masks: bool, options: dict[str, Any] | None) -> Self:
        """Return the task for an env whose spaces are the table's."""
        # An env may change an array that it is given, so only numbers are made ahead.
        listed = isinstance(table.actions, Integer)
        actions = list(map(table.action, range(table.n_actions))) if listed else []
        return cls(
            env,
            table,
            table.known,
            table.masks,
            actions,
            listed,
            table.observations.hashable,
            use_masks,
            options,
        )

    def seed(self, seed: int) -> None:
        """Seed the next reset."""
        self.next_seed = seed

    def reset(self) -> int:
        """Begin an episode and return its first state."""
        if self.options is not None:
            result = self.env.reset(seed=self.next_seed, options=dict(self.options))
        else:
            result = (
                self.env.reset() if self.next_seed is None else self.env.reset(seed=self.next_seed)
            )
        self.next_seed = None
        if not (isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], dict)):
            raise TypeError(f"reset must return (observation, info), {_OLD_API}")
        state = self.row(result[0])
        if self.use_masks and ("action_mask" in result[1] or self.masks.flags is not None):
            note_mask(self.masks, state, result[1].get("action_mask"))
        return state

    def step(self, step: Step) -> None:
        """Play `step.action`, and fill in the reward, the next state and the two flags."""
        action = (
            self.actions[step.action] if self.listed_actions else self.table.action(step.action)
        )
        result = self.env.step(action)
        try:
            observation, reward, step.terminated, step.truncated, info = result
            masked = "action_mask" in info
        except (TypeError, ValueError):
            raise TypeError(f"step must return five values, the last a dict, {_OLD_API}") from None
        if type(reward) is int or (type(reward) is float and reward - reward == 0.0):
            step.reward = reward + 0.0
        else:
            step.reward = read_reward(reward)
        step.next_state = self.row(observation)
        if self.use_masks and (masked or self.masks.flags is not None):
            note_next_mask(self.masks, step, info.get("action_mask"))

    def row(self, observation: Any) -> int:
        """Return an observation's row. One that has been seen before needs no more checks."""
        try:
            state = self.known[observation] if self.hashable else self.table.admit(observation)
        except (KeyError, TypeError):
            state = self.table.admit(observation)
        return state


def read_reward(reward: Any) -> float:
    """Return a reward as a finite float."""
    if not isinstance(reward, _NUMBER):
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
