"""Steps that users bring themselves, each joined to the episode that it continues."""

from itertools import count
from typing import Any, NamedTuple

from sarsa_gym.core.protocol import Step
from sarsa_gym.running.gym_task import read_flag, read_reward
from sarsa_gym.running.seat import Seat
from sarsa_gym.spaces.masks import mask_in

MAX_OPEN_EPISODES = 1_000


class Waiting(NamedTuple):
    """Where an open episode has got to."""

    key: Any
    state: int
    action: int


class OwnLoop:
    """Gives each open episode a lane. Lane 0 is left to `learn`, whose callback may call this."""

    def __init__(self, seat: Seat) -> None:
        self.waiting: dict[int, Waiting] = {}  # By lane, the longest idle first.
        self.first_lane = 1
        self._seat = seat

    def act(self, observation: Any, mask: Any) -> Any:
        """Return an exploring action."""
        state = self._seat.state_of(observation, -1)
        self._note_mask(state, observation, mask, may_be_empty=False)
        return self._seat.actions[self._seat.player.choose(state)]

    def update(self, transition: tuple[Any, ...], mask: Any, next_action: Any) -> Any:
        """Learn from (S, A, R, S', terminated, truncated), and return A' if the episode goes on."""
        observation, action, reward, after, terminated, truncated = transition
        seat, states = self._seat, self._seat.states
        step = Step(action=seat.actions.column(action), reward=read_reward(reward))
        step.terminated = read_flag("terminated", terminated)
        step.truncated = read_flag("truncated", truncated)
        if next_action is not None:
            step.next_action, step.next_action_given = seat.actions.column(next_action), True
        self._join(step, observation)
        step.next_state = seat.state_of(after, step.lane)
        if not step.terminated:
            self._note_mask(step.next_state, after, mask, may_be_empty=step.truncated)
        if step.next_action_given:  # A user may play an action that no mask has allowed.
            seat.player.rule.values.allow(step.next_state, step.next_action)
        seat.memory.make_room(1)
        seat.player.observe(step)
        self.waiting.pop(step.lane, None)
        if step.terminated or step.truncated:
            return None
        self.waiting[step.lane] = Waiting(states.key(after), step.next_state, step.next_action)
        return seat.actions[step.next_action]

    def close_all(self, first_lane: int = 1) -> None:
        """Drop every open episode, and leave the lanes below `first_lane` alone from now on."""
        self.waiting.clear()
        self.first_lane = first_lane
        for lane in range(self._seat.memory.sizes["lane"]):
            self._seat.player.rule.credit.forget(lane)

    def _join(self, step: Step, observation: Any) -> None:
        """Take the latest episode that waits here, by preference with this action, or a new one."""
        key, waiting, memory = self._seat.states.key(observation), self.waiting, self._seat.memory
        found = None
        for lane, place in reversed(waiting.items()):
            if place.key == key and place.action == step.action:
                found = lane
                break
            if place.key == key and found is None:
                found = lane
        if found is not None:
            step.lane, step.state = found, waiting[found].state
            return
        if len(waiting) == MAX_OPEN_EPISODES:
            del waiting[next(iter(waiting))]
        step.lane = next(lane for lane in count(self.first_lane) if lane not in waiting)
        if step.lane >= memory.sizes["lane"]:
            memory.grow(lane=2 * step.lane)
        self._seat.player.rule.credit.forget(step.lane)
        step.state = self._seat.state_of(observation, step.lane)

    def _note_mask(self, state: int, observation: Any, mask: Any, *, may_be_empty: bool) -> None:
        mask = mask_in(observation) if mask is None else mask
        self._seat.note_given_mask(state, mask, may_be_empty=may_be_empty)
