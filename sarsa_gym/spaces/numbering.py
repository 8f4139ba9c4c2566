"""Which row stands for an observation, and which column for an action."""

import re
import reprlib
from collections.abc import Callable, Hashable, Iterable

import numpy as np

from sarsa_gym.spaces import descriptions
from sarsa_gym.spaces.codecs import NOT_A_MEMBER, Choice, Integer, Product
from sarsa_gym.util.arrays import Ints
from sarsa_gym.util.interrupts import atomic
from sarsa_gym.util.wrappers import Member

MAX_CELLS = 100_000_000
MAX_ACTIONS = 100_000
_DENSE_CELLS = 1_000_000  # Past this, spaces other than Discrete get their rows on demand.
_FIRST_ROWS = 29


class Actions:
    """Numbers the members of an action space."""

    def __init__(self, space: descriptions.Description) -> None:
        self.space, self.codec = space, descriptions.make_codec(space)
        self.size = self.codec.size
        if self.size > MAX_ACTIONS:
            raise ValueError(
                f"the action space {descriptions.show(space)} has more than the limit of "
                f"{MAX_ACTIONS:,} actions; use a smaller or coarser one"
            )

    def __getitem__(self, column: int) -> Member:
        return self.codec.member(self.codec.key_at(column))

    def column(self, action: object) -> int:
        """Invert indexing."""
        try:
            key = self.codec.key(action)
            self.codec.check(key)
        except NOT_A_MEMBER:
            raise ValueError(
                f"the action {reprlib.repr(action)} is outside the action space, "
                f"{descriptions.show(self.space)}"
            ) from None
        return self.codec.index(key)


class Observations:
    """Checks the members of an observation space, and tells one from a batch."""

    def __init__(self, space: descriptions.Description) -> None:
        self.space, self.codec = space, descriptions.make_codec(space)

    def key(self, observation: object) -> Hashable:
        """Return an observation's hashable form. Bounds are left to `checked`."""
        try:
            key: Hashable = self.codec.key(observation)
        except NOT_A_MEMBER:
            raise self.outside(observation) from None
        return key

    def checked(self, observation: object) -> Hashable:
        """Return the key of an observation that is in the space."""
        key = self.key(observation)
        try:
            self.codec.check(key)
        except ValueError:
            raise self.outside(observation) from None
        return key

    def split(self, given: Member) -> tuple[list[Member], bool]:
        """Return one observation or those of a batch as a list, and whether it was a batch."""
        try:
            if self._lists_members(given):
                return list(given), True
            batched = self.codec.is_batch(given)
            return list(self.codec.split(given)) if batched else [given], batched
        except NOT_A_MEMBER:
            raise self.outside(given) from None

    def outside(self, observation: object) -> ValueError:
        """Return the error for an observation that is not in the space."""
        if re.search(r"\b(nan|inf)\b", shown := repr(observation)):
            return ValueError(
                f"the observation {shown[:200]} holds NaN or an infinity; fix the env, or replace "
                "them with TransformObservation(env, np.nan_to_num, env.observation_space)"
            )
        return ValueError(
            f"the observation {reprlib.repr(observation)} is outside the observation space, "
            f"{descriptions.show(self.space)}; fix the observation or the env's observation_space"
        )

    def _lists_members(self, given: object) -> bool:
        """For a space with parts, a tuple holds their columns, but a list or array holds rows."""
        if not isinstance(self.codec, Product | Choice) or not isinstance(given, list | np.ndarray):
            return False
        try:
            self.codec.key(given)
        except NOT_A_MEMBER:
            return True
        return np.ndim(given[0]) > 0 and self.codec.is_batch(given)


class Numbering(Observations):
    """Has a row for every observation if the space is small, and else for each one seen.

    In the second case, the first spare row stands for all the unseen ones.
    """

    grow: Callable[[int], None]  # Its owner's way to make room for so many rows.

    def __init__(
        self, space: descriptions.Description, n_actions: int, *, fractions: bool = False
    ) -> None:
        super().__init__(space)
        most = MAX_CELLS if isinstance(self.codec, Integer) else _DENSE_CELLS
        self.dense = self.codec.size * n_actions <= most
        self.room = self.codec.size if self.dense else _FIRST_ROWS
        self.known: dict[Hashable, int] = {}  # The rows of keys that have been checked.
        self._n_actions, self._fractions = n_actions, fractions

    def __len__(self) -> int:
        return self.codec.size if self.dense else len(self.known)

    def observation(self, rows: Iterable[int]) -> list[Member]:
        """Return what some rows stand for."""
        key_at = self.codec.key_at if self.dense else list(self.known).__getitem__
        return [self.codec.member(key_at(row)) for row in rows]

    def find(self, observation: object) -> int:
        """Return an observation's row, without making one."""
        if (row := self.known.get(self.key(observation))) is not None:
            return row
        key = self.checked(observation)
        return self.known.setdefault(key, self.codec.index(key)) if self.dense else len(self.known)

    def admit(self, observation: object) -> int:
        """Return an observation's row, making it if it is new."""
        row = self.find(observation)
        if not self.dense and row == len(self.known):
            if row + 1 == self.room:
                self._double()
            self.known[self.key(observation)] = row
        return row

    def checked(self, observation: object) -> Hashable:
        key = super().checked(observation)
        if not (self._fractions or self.codec.is_whole(key)):
            raise ValueError(
                f"the observation {reprlib.repr(observation)} has a fraction, but this agent keeps "
                "a table of whole numbers; round the observations with "
                "gymnasium.wrappers.TransformObservation, or train a new Sarsa with its defaults"
            )
        return key

    def find_all(self, given: Member) -> tuple[Ints, bool]:
        """Return the rows for one observation or a batch, and whether it was a batch."""
        try:
            if self.dense and not self._lists_members(given) and self.codec.is_batch(given):
                return self.codec.indices(given), True
        except NOT_A_MEMBER:
            raise self.outside(given) from None
        members, batched = self.split(given)
        return np.array(list(map(self.find, members)), np.int64), batched

    @atomic
    def _double(self) -> None:
        room = min(2 * self.room, MAX_CELLS // self._n_actions + 1)
        if room <= self.room:
            raise ValueError(
                f"{len(self):,} states with {self._n_actions:,} actions fill the table's limit of "
                f"{MAX_CELLS:,} values; give the agent coarser observations"
            )
        self.grow(room)
        self.room = room
