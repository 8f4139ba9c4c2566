"""Reading the policies that users write themselves: arrays, functions and dicts."""

import math
import reprlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, TypeAlias, TypeGuard

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

from sarsa_gym.agent.agent import Agent
from sarsa_gym.agent.assembly import greedy_runner, table_of
from sarsa_gym.kernels.protocols import State, Step
from sarsa_gym.kernels.registry import StateRegistry
from sarsa_gym.runner.encoders import Encoder
from sarsa_gym.runner.runner import Runner
from sarsa_gym.spaces import descriptions, masks
from sarsa_gym.spaces.numbering import Actions, Numbering, Observations
from sarsa_gym.util.arrays import Bools, Ints, plain
from sarsa_gym.util.checks import UNLIMITED
from sarsa_gym.util.interrupts import interruptible
from sarsa_gym.util.wrappers import Env, Member, Space, VectorEnv

# From an observation to an action or a row of Q values.
Asked: TypeAlias = Callable[[Member], object] | Mapping[Member, object]
# The arrays are of Q values or of actions.
Player: TypeAlias = Agent | ArrayLike | Asked


def is_asked(player: object) -> TypeGuard[Asked]:
    """Say whether a player is a function or a dict."""
    return callable(player) or isinstance(player, Mapping)


def read_array(player: object, shape: tuple[int, ...], n_actions: int) -> np.ndarray:
    """Return an action for each state, or a row of Q values. `shape` is the observations'."""
    given, n_states = np.asarray(player), math.prod(shape)
    if given.dtype.kind in "biuf" and given.shape in (shape, (n_states,)):
        return given.ravel()
    if given.dtype.kind in "biuf" and given.shape in ((*shape, n_actions), (n_states, n_actions)):
        return given.reshape(n_states, n_actions)
    raise ValueError(
        f"expected an agent, a function, Q values of shape {(*shape, n_actions)} or actions of "
        f"shape {shape}, got {given.shape if given.ndim else reprlib.repr(player)}"
    )


def check_keys(player: object, env: Env | VectorEnv) -> None:
    """Refuse a dict whose keys are not observations, as it would play only first actions."""
    if isinstance(player, Mapping) and player:
        observations = Observations(descriptions.describe_env(env)[0])
        try:
            observations.checked(key := next(iter(player)))
        except ValueError:
            raise ValueError(
                f"the key {reprlib.repr(key)} is not an observation of this env; "
                "map each observation to its action, or to a list of its Q values"
            ) from None


def answer(player: Asked, observation: Member) -> Member:
    """Return what a function or a dict gives. Where a dict has nothing, that is `...`."""
    return player(observation) if callable(player) else player.get(plain(observation), ...)


def read_answer(given: object, observation: Member, legal: Bools, first: int = 0) -> int:
    """Return the column that an action or a row of Q values picks. Actions count from `first`."""
    if given is ...:
        return int(legal.argmax())
    values = np.asarray(given)
    if values.dtype.kind not in "biuf" or values.size not in (1, len(legal)):
        raise ValueError(
            f"for the observation {observation}, expected an action or {len(legal)} "
            f"Q values, got {reprlib.repr(given)}"
        )
    if values.ndim and values.size == len(legal):
        return int(greedy(values.ravel(), legal))
    if not is_column(column := values.item() - first, len(legal)):
        raise not_an_action(observation, values.item(), len(legal), first)
    return int(column)


def is_column(actions: Member, n_actions: int) -> Any:
    """Say which of some numbers are actions."""
    return (actions >= 0) & (actions < n_actions) & (actions == np.floor(actions))


def not_an_action(state: object, action: float, n_actions: int, first: int = 0) -> ValueError:
    """Return the error for a number that is no action."""
    return ValueError(
        f"state {state} has the action {action:g}; use {first} to {first + n_actions - 1}"
    )


def greedy(q: np.ndarray, legal: Bools) -> Ints:
    """Return the first best legal action of each row of a user's values."""
    if (np.isnan(q) & legal).any():
        raise ValueError("the Q values hold NaN, so they have no best action")
    return masks.best_legal(q, legal)


def fitted(player: Player, env: Env | VectorEnv) -> Player:
    """Return what plays for an agent whose spaces came from a log, and so may not be the env's."""
    if not (isinstance(player, Agent) and (names := player.encoder.log_names)):
        return player
    with suppress(ValueError):
        player.check_env(env)
        return player
    if any(isinstance(name, str) for name in (*names.states.names, *names.actions.names)):
        return player
    return player.policy() if player.has_table else lambda seen: player.predict(seen)[0]


@contextmanager
def runner_of(player: Player, env: Env | VectorEnv) -> Iterator[Runner]:
    """Yield a runner that plays what `player` would on `env`."""
    if isinstance(player, Agent):
        player.check_env(env)
        with player.greedy() as runner:
            yield runner
    elif isinstance(player, gym.Env | gym.vector.VectorEnv):
        raise TypeError("give the agent or policy first, and then the env")
    else:
        yield _asking(player, env) if is_asked(player) else _looking_up(player, env)


def _looking_up(array: object, env: Env | VectorEnv) -> Runner:
    spaces = descriptions.describe_env(env)
    numbering = Numbering(spaces[0], (actions := Actions(spaces[1])).size)
    if (codec := numbering.codec).size == UNLIMITED:
        raise ValueError("this env has too many observations for an array; give a function")
    table = read_array(array, tuple(getattr(codec, "sizes", [codec.size])), actions.size)
    is_q, first = table.ndim == 2, getattr(actions.codec, "start", 0)
    sound = table < np.inf if is_q else is_column(table - first, actions.size)
    if not (sound.all() and numbering.dense):  # A bad entry matters only if its state comes up.
        return _asking(lambda observation: table[codec.index(codec.key(observation))], env)
    q = np.array(
        table if is_q else table[:, None] - first == np.arange(actions.size), float, order="C"
    )
    return greedy_runner(table_of(q), numbering, actions, use_masks=is_q)


def _asking(player: Asked, env: Env | VectorEnv) -> Runner:
    if isinstance(env, gym.vector.VectorEnv):
        raise TypeError("a function or a dict is played on one env; make it with gym.make")
    if not isinstance(env, gym.Env):
        raise TypeError(f"expected a Gymnasium env, as gym.make(...) returns, got {env!r}")
    check_keys(player, env)
    encoder = _Unchanged(Actions(descriptions.describe(env.action_space, "Action")))
    policy = _Asked(player, encoder.actions, env.action_space)
    return Runner(policy, encoder, StateRegistry(), compiles=False)


class _Unchanged(Encoder):
    """A state is the observation itself, with its mask."""

    def __init__(self, actions: Actions) -> None:
        super().__init__(actions, use_masks=True, learning=False)
        self.masked = True

    def state(self, observation: object, mask: object, may_be_empty: bool = False) -> State:
        return observation, mask

    def final_state(self, observation: object) -> State:
        return None


class _Asked:
    """A Player that asks a function or a dict for each action."""

    def __init__(self, player: Asked, actions: Actions, space: Space) -> None:
        self._player, self._actions, self._space = player, actions, space

    @interruptible
    def choose(self, state: State) -> int:
        (observation, mask), actions = state, self._actions
        given = answer(self._player, observation)
        has_parts = given is not ... and not isinstance(self._space, gym.spaces.Discrete)
        if has_parts and (np.size(given) != actions.size or self._space.contains(given)):
            return actions.column(given)
        legal = masks.read_mask(actions.codec, mask)
        return read_answer(given, observation, legal, getattr(actions.codec, "start", 0))

    def observe(self, step: Step) -> None:
        if not (step.terminated or step.truncated):
            step.next_action = self.choose(step.next_state)

    def cost(self) -> int:
        return self._actions.size
