"""Telling each update as it happens, for people who want to check them by hand."""

import copy
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple, cast

import numpy as np

from sarsa_gym.exploration.explorers import greedy
from sarsa_gym.kernels.protocols import State, Step
from sarsa_gym.learner.learner import Learner
from sarsa_gym.learner.rule import Rule
from sarsa_gym.runner.encoders import Encoder, RowEncoder
from sarsa_gym.runner.runner import Runner
from sarsa_gym.util.arrays import plain
from sarsa_gym.util.interrupts import interruptible
from sarsa_gym.util.wrappers import Member
from sarsa_gym.values.protocol import ValueFunction


class Update(NamedTuple):
    """One step, and what it did to Q(S, A). After an episode's last step, A' may be None.

    Under Double Q-learning, Q is the one of the two that the coin picked. With a table's defaults,
    the target has the pair's mean reward in place of R, and replayed steps are not told. Features
    that are still finding their ranges do not move.
    """

    observation: Member
    action: Member
    reward: float
    next_observation: Member
    next_action: Member
    target: float
    old: float
    new: float

    def __str__(self) -> str:
        after = "none" if self.next_action is None else repr(self.next_action)
        return (
            f"S={self.observation!r} A={self.action!r} R={self.reward:g} "
            f"S'={self.next_observation!r} A'={after}  "
            f"target {self.target:.4g}  Q {self.old:.4g} -> {self.new:.4g}"
        )


@contextmanager
def narrating(runner: Runner, tell: Callable[[Update], object]) -> Iterator[Runner]:
    """Yield a runner for the same learner, which tells each update and is never compiled."""
    assert isinstance(runner.player, Learner)
    narrator = _Narrator(runner.player, runner.encoder, tell)
    runner.encoder.watchers.append(narrator.remember)
    try:
        yield Runner(narrator, runner.encoder, runner.registry, compiles=False)
    finally:
        runner.encoder.watchers.pop()


class _Narrator:
    """A Player that stands in for the learner, to see what it asks of its values."""

    def __init__(
        self, learner: Learner, encoder: Encoder, tell: Callable[[Update], object]
    ) -> None:
        self._learner, self.encoder, self._tell = learner, encoder, tell
        self._values = _Watched(learner.rule)
        self._waiting: dict[int, list[Step]] = defaultdict(list)  # Steps not yet learned from.
        self._seen: dict[int, object] = {}  # By id. Python soon reuses those of dead states.

    def remember(self, observation: object, state: State, final: bool) -> None:
        """Keep the observation behind a state, as features alone do not tell it."""
        if not isinstance(self.encoder, RowEncoder):
            flat = observation.ravel() if isinstance(observation, np.ndarray) else None
            self._seen[id(state)] = copy.deepcopy(observation) if flat is None else plain(flat)

    def choose(self, state: State) -> int:
        return self._learner.choose(state)

    def cost(self) -> int:
        return self._learner.cost()

    def observe(self, step: Step) -> None:
        rule, values = self._learner.rule, self._values.values
        self._values.moves.clear()
        after, best = step.next_state, step.next_action
        if isinstance(self.encoder, RowEncoder) and not step.terminated:
            best = greedy(rule.q[after], rule.legal[after])[0]
        try:
            rule.values = rule.credit.values = cast(ValueFunction, self._values)
            self._learner.observe(step)
        finally:
            rule.values = rule.credit.values = values
        (waiting := self._waiting[step.lane]).append(copy.copy(step))
        if step.exploring:  # Its target has the greedy action, and not the one played next.
            waiting[-1].next_action = best
        for state, action, target, old, new in self._values.moves:
            alike = (
                n
                for n, s in enumerate(waiting)
                if (s.action == action or not rule.per_action) and _same(s.state, state)
            )
            if (at := next(alike, None)) is not None:
                new = values.value(state, action) if new is None else new
                self._say(waiting.pop(at), target, old, new)
        if step.terminated or step.truncated:
            waiting.clear()

    @interruptible
    def _say(self, step: Step, target: float, old: float, new: float) -> None:
        states, actions = [step.state, step.next_state], self.encoder.actions
        if isinstance(self.encoder, RowEncoder):
            before, after = self.encoder.observations.observation(states)
        else:
            before, after = (self._seen[id(state)] for state in states)
        chosen = not step.terminated and (self._learner.chooses_first or not step.truncated)
        next_action = actions[step.next_action] if chosen else None
        letters = before, actions[step.action], step.reward, after, next_action
        self._tell(Update(*letters, target, old, new))


class _Watched:
    """Passes everything on to a value function, and notes each move that it is asked for."""

    def __init__(self, rule: Rule) -> None:
        self.values, self._rule = rule.values, rule
        self.moves: list[tuple[State, int, float, float, float | None]] = []  # Target, old, new.

    def __getattr__(self, name: str) -> object:
        return getattr(self.values, name)

    def nudge(self, state: State, action: int, target: float) -> float:
        old, change = self.values.value(state, action), self.values.nudge(state, action, target)
        move = self._rule.narrated(state, action, target, old, self.values.value(state, action))
        self.moves.append((state, action, *move))
        return change

    def step_size(self, state: State, action: int, error: float) -> float:
        old = self.values.value(state, action)
        self.moves.append((state, action, old + error, old, None))  # Traces move it later.
        return self.values.step_size(state, action, error)


def _same(state: State, other: State) -> bool:
    if isinstance(state, np.void):
        return all(np.array_equal(state[name], other[name]) for name in ("rows", "values"))
    return bool(state == other)
