"""What a task's states and actions are called, as far as its env or its log tells."""

import enum
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import gymnasium as gym

from sarsa_gym.mdp import toy_text
from sarsa_gym.mdp.layouts import GraphLayout, GridLayout, Layout
from sarsa_gym.util.arrays import plain
from sarsa_gym.util.wrappers import Member, layers

TAXI, BLACKJACK = "TaxiEnv", "BlackjackEnv"
TAXI_STANDS = ("Red", "Green", "Yellow", "Blue")
_STOCK_ACTIONS = {
    TAXI: ("south", "north", "east", "west", "pick up", "drop off"),
    BLACKJACK: ("stick", "hit"),
    "CartPoleEnv": ("push left", "push right"),
    "MountainCarEnv": ("push left", "coast", "push right"),
    "AcrobotEnv": ("torque -1", "no torque", "torque +1"),
}
_TRANSLATORS = (gym.ObservationWrapper, gym.vector.VectorObservationWrapper)
_ACTION_TRANSLATORS = (gym.ActionWrapper, gym.vector.VectorActionWrapper)


def taxi_parts(state: int) -> tuple[int, int, int, int]:
    """Return Taxi's row, column, passenger's stand (4 if aboard) and destination."""
    return state // 100, state // 20 % 5, state // 4 % 5, state % 4


@dataclass(frozen=True)
class Names:
    """Names for numbered states and actions. Whatever has no name stands for itself."""

    states: Sequence[object] = ()
    actions: Sequence[object] = ()
    layout: Layout | None = None
    stock: str | None = None  # The class of one of Gymnasium's own tasks.
    from_log: bool = False  # Then the numbers mean nothing outside the agent.

    @classmethod
    def of(cls, env: object) -> Self:
        """Return an env's names. Those that a wrapper may have made untrue are left out."""
        *wrappers, core = layers(env)
        spaces, own = _spaces(env), _spaces(core)
        inner = cls.of(core.envs[0]) if isinstance(core, gym.vector.SyncVectorEnv) else _own(core)
        if spaces[1] != own[1] or any(isinstance(w, _ACTION_TRANSLATORS) for w in wrappers):
            return cls()
        if spaces[0] != own[0] or any(isinstance(w, _TRANSLATORS) for w in wrappers):
            return cls(actions=inner.actions)
        return cls(inner.states, inner.actions, inner.layout, inner.stock)

    @classmethod
    def of_layout(cls, layout: Layout | None) -> Self:
        """Return the names of a grid or a graph."""
        if isinstance(layout, GridLayout):
            return cls(actions=[_direction(*move) for move in layout.moves], layout=layout)
        return cls(layout.states or layout.state_names, layout=layout) if layout else cls()

    def state(self, observation: Member) -> object:
        """Return a state's name."""
        if self.states:
            return self.states[observation]
        if isinstance(self.layout, GridLayout):
            return "row {}, column {}".format(*divmod(observation, self.layout.shape[1]))
        if self.stock == TAXI:
            row, column, passenger, goal = taxi_parts(observation)
            where = "aboard" if passenger == 4 else f"at {TAXI_STANDS[passenger]}"
            return f"row {row}, column {column}, passenger {where}, to {TAXI_STANDS[goal]}"
        return plain(observation)

    def action(self, observation: Member, action: Member) -> object:
        """Return an action's name in a state."""
        if isinstance(layout := self.layout, GraphLayout):
            names = layout.action_names(observation)
            if action >= len(names) or not names[action]:  # A masked one acts as the first edge.
                action = next(number for number, name in enumerate(names) if name)
            return (layout.actions or layout.edge_names)[layout.first_edge[observation] + action]
        return self.actions[action] if self.actions else plain(action)

    def offers(self, observation: Member, action: Member) -> bool:
        """Say whether a state has this action at all."""
        if not isinstance(self.layout, GraphLayout):
            return True
        return any(self.layout.action_names(observation)[action : action + 1])

    @cached_property
    def numbers(self) -> dict[object, int]:
        """Each named state's number."""
        return {name: number for number, name in enumerate(self.states)}


def _spaces(env: object) -> list[object]:
    prefix = "single_" * isinstance(env, gym.vector.VectorEnv)
    return [getattr(env, f"{prefix}{kind}_space", None) for kind in ("observation", "action")]


def _own(core: object) -> Names:
    # A compiled copy or a vector env tells its origin by its spec.
    origin = str(getattr(getattr(core, "spec", None), "entry_point", ""))
    classes = [origin, *(f"{cls.__module__}:{cls.__name__}" for cls in type(core).__mro__)]
    actions = _spaces(core)[1]
    for name in (name.partition(":")[2] for name in classes if name.startswith("gymnasium.")):
        if name in _STOCK_ACTIONS and actions == gym.spaces.Discrete(len(_STOCK_ACTIONS[name])):
            return Names(actions=_STOCK_ACTIONS[name], stock=name)
    if layout := getattr(getattr(core, "mdp", None), "layout", None) or toy_text.layout_of(core):
        return Names.of_layout(layout)
    meanings: Sequence[object] = ()
    if callable(ask := getattr(core, "get_action_meanings", None)):  # Atari's convention.
        meanings = list(ask())
    elif isinstance(listed := getattr(core, "actions", None), enum.EnumType):  # MiniGrid's.
        meanings = list(listed.__members__)
    fits = meanings and actions == gym.spaces.Discrete(len(meanings))
    return Names(actions=meanings if fits else ())


def _direction(down: int, right: int) -> str:
    return "-".join(filter(None, (("", "down", "up")[down], ("", "right", "left")[right])))
