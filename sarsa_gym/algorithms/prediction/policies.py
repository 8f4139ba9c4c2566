"""Reading a policy whose values are wanted: an agent, a function, a dict or an array."""

import copy
import itertools
import reprlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from sarsa_gym.agent.agent import Agent
from sarsa_gym.runner.encoders import Encoder
from sarsa_gym.spaces.codecs import Codec
from sarsa_gym.util import checks
from sarsa_gym.util.arrays import Floats, plain
from sarsa_gym.util.wrappers import Member

Given: TypeAlias = Agent | Callable[[Member], object] | Mapping[Member, object] | ArrayLike
_MOST_LISTED, _SECOND_ASKS, _ROUNDING = 1_000_000, 500, 0.0011
_DRAWS = (
    "{} gave two answers for one observation; to weigh steps it must not draw at random, so have "
    "it return each action's chance, as in [0.5, 0.5]"
)


def n_listed(observations: Codec, n_actions: int) -> int:
    """Return how many observations there are or, if they are too many to list, 0."""
    return observations.size * (observations.size * n_actions <= _MOST_LISTED)


class PolicyReader:
    """Gives an observation's row: each action's chance or, for an agent, its Q."""

    def __init__(self, name: str, given: Given, encoder: Encoder, *, may_draw: bool) -> None:
        self._name, self._may_draw, self._asks = name, may_draw, 0
        self._observations, self._actions = encoder.observations, encoder.actions
        self.greedy, self.repeatable = isinstance(given, Agent), True
        self._table: Floats | None = None
        self._ask: Callable[[Member], object]
        if isinstance(given, Agent):
            theirs = given.encoder.observations.space, given.encoder.actions.space
            if theirs != (self._observations.space, self._actions.space):
                raise ValueError(f"{name} is an agent for other spaces; give one for this env")
            self._ask = copy.copy(given).q_values  # Its later learning must not change the policy.
        elif isinstance(given, str):
            checks.choice(name, given, ["random"])
            self._table = np.full((1, self._actions.size), 1 / self._actions.size)
        elif isinstance(given, Mapping):
            self._ask = lambda observation: given.get(plain(observation))
        elif callable(given):
            self._ask, self.repeatable = given, False
        else:
            self._table = self._from_array(np.asarray(given))

    def row(self, observation: object) -> Floats:
        """Return one observation's row, which is zeros if the policy has no answer."""
        codec = self._observations.codec
        if self._table is not None:
            place = codec.index(codec.key(observation)) if len(self._table) > 1 else 0
            return np.asarray(self._table[place])
        row, self._asks = self._read(observation), self._asks + 1
        asks_twice = not (self.repeatable or self._may_draw) and self._asks <= _SECOND_ASKS
        if asks_twice and (row != self._read(observation)).any():
            raise ValueError(_DRAWS.format(self._name))
        return row

    def table(self) -> Floats | None:
        """Return the rows of all observations, or one for all, or None if it must be asked."""
        codec = self._observations.codec
        if self._table is not None or not (count := n_listed(codec, self._actions.size)):
            return self._table
        if self.greedy:
            return np.array(self._ask(codec.members_at(np.arange(count))))
        members, answers, failure = [codec.member(codec.key_at(n)) for n in range(count)], {}, None
        for number, member in enumerate(members):
            try:
                answers[number] = self._ask(member)
            except Exception as error:  # A space may hold observations that never occur.
                failure = failure or error
        table = np.zeros((count, self._actions.size))
        for number, answer in answers.items():
            try:
                table[number] = self._checked(answer, members[number])
            except ValueError as error:
                failure = failure or error
        if not len(known := np.flatnonzero(table.any(axis=1))):
            raise failure or ValueError(
                f"{self._name} has an action for no observation of this env"
            )
        for number in itertools.islice(itertools.cycle(known.tolist()), _SECOND_ASKS):
            with suppress(Exception):
                if (table[number] != self._read(members[number])).any():
                    return None
        self.repeatable = True
        return table

    def _read(self, observation: object) -> Floats:
        answer = self._ask(observation)
        return np.asarray(answer) if self.greedy else self._checked(answer, observation)

    def _checked(self, answer: Member, observation: object) -> Floats:
        row = np.zeros(size := self._actions.size)
        if np.ndim(answer) == 1 and len(answer) == size:
            row[:] = answer
            if not (row.min() >= 0 and abs(row.sum() - 1) < _ROUNDING):
                raise self._not_chances(observation, row)
        elif answer is not None:
            row[self._actions.column(answer)] = 1.0
        return row

    def _from_array(self, given: np.ndarray) -> Floats:
        codec, n_actions = self._observations.codec, self._actions.size
        shapes = tuple(getattr(codec, "sizes", [codec.size])), (codec.size,)
        if given.dtype.kind in "biuf" and given.shape in shapes:
            columns = given.reshape(-1, 1) - getattr(self._actions.codec, "start", 0)
            if not (table := columns == np.arange(n_actions)).any(axis=1).all():
                self._actions.column(given.flat[table.any(axis=1).argmin()])
            return np.asarray(table, float)
        if given.dtype.kind not in "biuf" or given.shape not in [(*s, n_actions) for s in shapes]:
            raise ValueError(
                f'{self._name} must be "random", an agent, a function, an action for each state, '
                f"or a row of {n_actions} chances for each; "
                f"got {given.shape or reprlib.repr(given)}"
            )
        table = np.nan_to_num(given.reshape(-1, n_actions).astype(float))
        fine = (abs(table.sum(axis=1) - 1) < _ROUNDING) & (table.min(axis=1) >= 0)
        if (wrong := ~fine & table.any(axis=1)).any():  # A terminal state's row may be blank.
            raise self._not_chances(wrong.argmax(), table[wrong.argmax()])
        return np.asarray(table)

    def _not_chances(self, observation: object, row: Floats) -> ValueError:
        return ValueError(
            f"{self._name} gives {reprlib.repr(row.tolist())} for {observation}; "
            "give chances that sum to 1 or, from Q values, their argmax"
        )
