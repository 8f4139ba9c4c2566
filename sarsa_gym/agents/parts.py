"""Puts an agent's kernels together from its spaces and settings."""

import dataclasses
from typing import Any, TypeVar

import numpy as np

from sarsa_gym.agents.settings import Settings
from sarsa_gym.core.protocol import Floats
from sarsa_gym.core.stream import Stream
from sarsa_gym.learning.dyna import Dyna, NoPlanning
from sarsa_gym.learning.exploration import Explorer
from sarsa_gym.learning.legal import EveryAction
from sarsa_gym.learning.players import Greedy, Learner
from sarsa_gym.learning.rates import Clock, make_rate
from sarsa_gym.learning.values import Table
from sarsa_gym.running.memory import Memory
from sarsa_gym.running.seat import Seat
from sarsa_gym.spaces.descriptions import Description
from sarsa_gym.spaces.numbering import Actions, Numbering

_T = TypeVar("_T")
# Branch 0 of a seed is the stream that `env.reset(seed=seed)` takes, so the agent avoids it.
LEARNING_BRANCH, _PREDICTION_BRANCH = 1, 2


class Parts:
    """All that an agent is made of. `assemble` completes it."""

    learner: Learner
    seat: Seat

    def __init__(
        self, spaces: tuple[Description, Description], settings: Settings, seed: int
    ) -> None:
        self.spaces, self.settings, self.seed = spaces, settings, seed
        self.actions = Actions(spaces[1])
        self.states = Numbering(spaces[0], self.actions.size, self._grow)
        rows = self.states.room
        self.memory = Memory(state=rows, handle=rows, action=self.actions.size)
        self.clock = self.memory.hold("clock", Clock())
        self.rng = self.memory.hold("rng", Stream(seed, LEARNING_BRANCH))
        self.prediction_rng = Stream(seed, _PREDICTION_BRANCH)
        alpha = make_rate(settings.step_size, self.clock, by_pair=True)
        self.values = self.memory.hold("", Table(alpha, self._initial_rows()))
        if self.values.initial.any():  # Zeros take no memory until they are written.
            self.values.q.array[:] = self.values.initial

    def assemble(self, agent: Any) -> None:
        """Add the explorer, the credit and the rule that `agent` makes."""
        hold, size = self.memory.hold, self.actions.size
        legal = hold("legal", EveryAction(size))
        explorer = agent.make_explorer(rng=self.rng, probabilities=np.zeros(size).data)
        rule = agent.make_rule(
            q=self.values.q,
            legal=legal,
            n_actions=size,
            gamma=self.settings.gamma,
            values=self.values,
            credit=hold("credit", agent.make_credit(self.values)),
            explorer=hold("explorer", explorer),
            clock=self.clock,
            rng=self.rng,
        )
        replays = self.settings.planning_steps
        self.learner = Learner(
            hold("rule", rule),
            explorer,
            legal,
            self.clock,
            hold("dyna", Dyna(planning_steps=replays) if replays else NoPlanning()),
            plans=replays > 0,
            chooses_first=rule.needs_next_action,
            explorer_learns=type(explorer).learn is not Explorer.learn,
        )
        hold("learner", self.learner)
        self._refuse_arrays_that_cannot_grow()
        obeys = self.settings.use_action_mask
        self.seat = Seat(
            self.learner, self.memory, self.states, self.states.admit, self.actions, obeys
        )
        if obeys and np.ndim(initial := self.settings.initial_q):
            # A table's -inf is what earlier masks left in it.
            for state in np.flatnonzero(np.isneginf(initial).any(axis=1)).tolist():
                self.seat.note_mask(state, np.isfinite(initial[state]), may_be_empty=True)  # type: ignore[index]

    @property
    def rows_in_use(self) -> dict[str, int]:
        """The lengths of the axes that have room to spare."""
        return {"state": len(self.states), "handle": len(self.states)}

    def greedy_seat(self) -> Seat:
        """Return a seat that plays the table as it is, and leaves no trace in the agent."""
        size = self.actions.size
        memory = Memory(handle=self.states.room, action=size)
        player = memory.hold("", Greedy(self.values.q, EveryAction(size), size))
        return Seat(
            player, memory, self.states, self.states.find, self.actions, self.seat.use_masks
        )

    def with_settings(self, cls: type[_T], parts: dict[str, Any]) -> _T:
        """Make a kernel from `parts`, and from each setting that it has a field for."""
        names = {field.name for field in dataclasses.fields(cls)}  # type: ignore[arg-type]
        return cls(**{k: v for k, v in vars(self.settings).items() if k in names} | parts)

    def _grow(self, rows: int) -> None:
        old = self.memory.sizes["state"]
        self.memory.grow(state=rows, handle=rows)
        self.values.q.array[old:] = self.values.initial

    def _initial_rows(self) -> Floats:
        given, shape = self.settings.initial_q, (len(self.states), self.actions.size)
        if not isinstance(given, np.ndarray):
            return np.full((1, shape[1]), given)
        if not self.states.dense or given.shape != shape:
            wanted = f"have shape {shape}" if self.states.dense else "be a number for this space"
            raise ValueError(f"initial_q must {wanted}; got a table of shape {given.shape}")
        # Should a later mask allow an action that holds -inf, it starts level with the worst.
        worst = np.where(np.isfinite(given), given, np.inf).min(axis=1, keepdims=True)
        return np.where(np.isfinite(given), given, np.nan_to_num(worst, posinf=0))

    def _refuse_arrays_that_cannot_grow(self) -> None:
        for name, place in () if self.states.dense else self.memory.arrays.items():
            if not place.declared and place.get().shape[:1] in ((0,), (self.states.room,)):
                raise TypeError(
                    f"{name} is sized for the table's rows, but this table grows; "
                    "declare it with per_state() or per_pair()"
                )
