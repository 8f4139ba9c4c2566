"""Steps that users bring themselves, each joined to the episode that it continues."""

import heapq
import warnings
from collections.abc import Hashable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from sarsa_gym.kernels.protocols import Player, State, Step
from sarsa_gym.kernels.registry import StateRegistry
from sarsa_gym.runner.encoders import NOT_GIVEN, Encoder
from sarsa_gym.runner.gym_task import read_flag, read_reward
from sarsa_gym.spaces.masks import mask_in
from sarsa_gym.util.interrupts import atomic
from sarsa_gym.values.credit import Credit

MAX_OPEN_EPISODES = 20_000
_MOST_SHOWN = 1024


class Waiting(NamedTuple):
    """Where an open episode has got to."""

    key: Hashable
    state: State
    action: int


class _Shown(NamedTuple):
    """An observation that the env could change in place, and what it held when it was shown."""

    observation: object
    key: Hashable
    open: bool


class OwnLoop:
    """Gives each open episode a lane. Lane 0 is `learn`'s, and serves if nothing needs lanes."""

    def __init__(self, encoder: Encoder, credit: Credit, registry: StateRegistry) -> None:
        self.waiting: dict[int, Waiting] = {}  # By lane, the longest idle first.
        self._encoder, self._credit, self._registry = encoder, credit, registry
        self._lanes_at: dict[Hashable, dict[int, None]] = {}  # By key, in that order.
        self._free: list[int] = []  # A heap.
        self._next_lane = 1
        self._latest: Waiting | None = None  # Where the last `act` or `update` left off.
        self._shown: dict[int, _Shown] = {}  # By id, the latest last.

    @atomic
    def act(self, player: Player, observation: object, mask: object) -> object:
        """Return an exploring action."""
        if names := self._encoder.log_names:
            observation = names.states.number(observation)
        state = self._encoder.state(observation, _mask_of(observation, mask))
        action, key = player.choose(state), self._encoder.observations.key(observation)
        self._latest = Waiting(key, state, action)
        self._note_shown(observation, key, is_open=True)
        return self._encoder.action(action)

    @atomic
    def update(
        self, player: Player, transition: tuple[object, ...], mask: object, next_action: object
    ) -> object:
        """Learn from (S, A, R, S', terminated, truncated), and return A' if the episode goes on."""
        observation, action, reward, after, terminated, truncated = transition
        encoder, actions = self._encoder, self._encoder.actions
        if names := encoder.log_names:  # A final state need not be one that the log had.
            after = names.states.number(observation if names.states.names and terminated else after)
            observation, action = names.states.number(observation), names.actions.number(action)
            next_action = None if next_action is None else names.actions.number(next_action)
        step = Step(action=actions.column(action), reward=read_reward(reward))
        step.terminated = read_flag("terminated", terminated)
        step.truncated = read_flag("truncated", truncated)
        if next_action is not None:
            step.next_action, step.next_action_given = actions.column(next_action), True
        self._join(step, self._key_when_shown(observation, after))
        if step.terminated:
            step.next_state = encoder.final_state(after)
        else:
            step.next_state = encoder.state(after, _mask_of(after, mask), step.truncated)
        player.observe(step)
        over, key = step.terminated or step.truncated, encoder.observations.key(after)
        self._note_shown(after, key, is_open=not over)
        if step.lane in self.waiting:
            self._stop_waiting(step.lane, free=over)
        self._latest = None if over else Waiting(key, step.next_state, step.next_action)
        if self._latest is None:
            return None
        if step.lane > 0:
            self.wait(step.lane, self._latest)
        return encoder.action(step.next_action)

    def wait(self, lane: int, place: Waiting) -> None:
        """Note where a lane's episode has got to."""
        self.waiting[lane] = place
        self._lanes_at.setdefault(place.key, {})[lane] = None

    def close_all(self, first_lane: int = 1) -> None:
        """Drop every open episode, and leave the lanes below `first_lane` alone from now on."""
        self.waiting.clear()
        self._lanes_at.clear()
        self._shown.clear()
        self._free, self._next_lane, self._latest = [], first_lane, None
        self._credit.forget_all()

    def _note_shown(self, observation: object, key: Hashable, *, is_open: bool) -> None:
        if type(observation) is not int:
            self._shown.pop(id(observation), None)
            self._shown[id(observation)] = _Shown(observation, key, is_open)
            if len(self._shown) > _MOST_SHOWN:
                del self._shown[next(iter(self._shown))]

    def _key_when_shown(self, observation: object, after: object) -> Hashable:
        """An env that reuses one array has overwritten S with S' by the time both are given."""
        key, shown = self._encoder.observations.key(observation), self._shown.get(id(observation))
        if shown is None:
            return key
        if shown.key == key or not _share_memory(observation, after):
            del self._shown[id(observation)]
            return key
        if not shown.open:
            raise ValueError(
                "observation and next_observation are one array, which the env changes in place; "
                "open each episode with act, or copy the observation before the step"
            )
        return shown.key

    def _join(self, step: Step, key: Hashable) -> None:
        """Take the latest episode that waits here, by preference with this action, or a new one."""
        waiting, place = self.waiting, self._latest
        if here := self._lanes_at.get(key):
            fitting = (lane for lane in reversed(here) if waiting[lane].action == step.action)
            step.lane = next(fitting, next(reversed(here)))
            place = place if place and place.key == key else waiting[step.lane]
        if place and place.key == key:
            step.state = place.state
        else:
            observation = self._encoder.observations.codec.member(key)
            step.state = self._encoder.played_state(observation, step.action)
        if not here and self._registry.has_lanes:
            step.lane = self._free_lane()
            self._credit.forget(step.lane)

    def _free_lane(self) -> int:
        """Return the lowest lane in which no episode waits."""
        if len(self.waiting) >= MAX_OPEN_EPISODES:
            self._stop_waiting(next(iter(self.waiting)))
            warnings.warn(
                f"over {MAX_OPEN_EPISODES:,} episodes are open, so the oldest are dropped; "
                "pass truncated=True with the last step of one that you break off",
                stacklevel=6,
            )
        while not self._free or self._free[0] in self.waiting:
            if self._free:
                heapq.heappop(self._free)
            else:
                self._free, self._next_lane = [self._next_lane], self._next_lane + 1
        if self._free[0] >= self._registry.sizes["lane"]:
            self._registry.grow(lane=2 * self._free[0])
            self._registry.make_room(1)
        return self._free[0]

    def _stop_waiting(self, lane: int, *, free: bool = True) -> None:
        if free and lane < self._next_lane and self._free[:1] != [lane]:
            heapq.heappush(self._free, lane)
        key = self.waiting.pop(lane).key
        del self._lanes_at[key][lane]
        if not self._lanes_at[key]:
            del self._lanes_at[key]


def _mask_of(observation: object, given: object) -> object:
    mask = mask_in(observation) if given is None else given
    return NOT_GIVEN if mask is None else mask


def _share_memory(one: object, other: object) -> bool:
    pairs = zip(_parts(one), _parts(other), strict=False)
    return any(a is b or (isinstance(a, np.ndarray) and np.shares_memory(a, b)) for a, b in pairs)


def _parts(observation: object) -> Iterator[object]:
    """Yield all in an observation that can be changed in place."""
    if isinstance(observation, np.ndarray | list | Mapping):
        yield observation
    if isinstance(observation, Mapping | tuple | list):
        for part in observation.values() if isinstance(observation, Mapping) else observation:
            yield from _parts(part)
