"""Reading `P`, the model that Gymnasium's toy-text envs publish, and telling when it is true."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import wrappers
from numpy.typing import ArrayLike

from sarsa_gym.mdp.layouts import GridLayout
from sarsa_gym.util.wrappers import Env, layers

MAKE_WRAPPERS = (wrappers.TimeLimit, wrappers.OrderEnforcing, wrappers.PassiveEnvChecker)
_PASSIVE_WRAPPERS = (
    wrappers.RecordEpisodeStatistics,
    wrappers.RecordVideo,
    wrappers.RenderCollection,
    wrappers.HumanRendering,
)


def stock_classes() -> tuple[type, type, type]:
    """Return FrozenLake, CliffWalking and Taxi."""
    from gymnasium.envs.toy_text import CliffWalkingEnv, FrozenLakeEnv, TaxiEnv

    return FrozenLakeEnv, CliffWalkingEnv, TaxiEnv


def is_known(cls: type) -> bool:
    """Say whether an env class is known to play exactly its `P`."""
    return cls.__module__.startswith("sarsa_gym.envs.") or cls in stock_classes()


def is_patched(env: object, method: str) -> bool:
    """Say whether a method has been replaced on this one object."""
    # Not by `vars(env)`, which would slow every later attribute look-up on it.
    return getattr(getattr(env, method), "__func__", None) is not getattr(type(env), method)


def trusted_core(env: Env) -> Any:
    """Return the unwrapped env, unless something is known to make its `P` untrue."""
    if not isinstance(env, gym.Env):
        raise TypeError(f"expected one Gymnasium env, as gym.make(...) returns, got {env!r}")
    *outer, core = layers(env)
    name = type(core).__name__
    for wrapper in outer:
        if type(wrapper) not in MAKE_WRAPPERS + _PASSIVE_WRAPPERS:
            raise ValueError(
                f"the wrapper {type(wrapper).__name__} may change what P describes; "
                "pass the env without it"
            )
    if getattr(core, "fickle_passenger", False):
        raise ValueError("fickle_passenger=True gives Taxi hidden state that P lacks; turn it off")
    owners = [cls for cls in type(core).__mro__ if is_known(cls)]
    for method in ("step", "reset"):
        overridden = owners and getattr(type(core), method) is not getattr(owners[0], method)
        if overridden or any(is_patched(layer, method) for layer in (*outer, core)):
            raise ValueError(
                f"{name} overrides {method}, so P may not describe it; "
                "build its model with TabularMDP.from_arrays"
            )
    return core


def sizes(core: Env) -> tuple[int, int]:
    """Return the numbers of states and of actions."""
    states, actions = spaces = core.observation_space, core.action_space
    counts = [int(s.n) for s in spaces if isinstance(s, gym.spaces.Discrete) and s.start == 0]
    if len(counts) < 2:
        raise ValueError(f"P needs Discrete spaces that start at 0, got {states} and {actions}")
    return counts[0], counts[1]


def read(
    core: Any, start: ArrayLike | None = None, masks: ArrayLike | None = None
) -> dict[str, Any]:
    """Return TabularMDP's arguments. Outcomes keep their order, and are never merged."""
    n_states, n_actions = sizes(core)
    if start is None and (start := getattr(core, "initial_state_distrib", None)) is None:
        raise ValueError("the env has no initial_state_distrib; pass start= to TabularMDP.from_env")
    if np.shape(start) != (n_states,):
        raise ValueError(
            f"the start distribution must have {n_states} entries, got {np.shape(start)}"
        )
    if masks is None and callable(getattr(core, "action_mask", None)):
        masks = [core.action_mask(state) for state in range(n_states)]
    rows: list[tuple[float, int, float, bool]] = []
    offsets = [0]
    for state in range(n_states):
        for action in range(n_actions):
            try:
                rows += [(p, to, pay, end) for p, to, pay, end in core.P[state][action]]
            except (LookupError, TypeError, ValueError):
                raise ValueError(
                    f"state {state}, action {action}: P must list "
                    "(probability, next state, reward, terminated) for it"
                ) from None
            offsets.append(len(rows))
    columns = np.array(rows, np.float64).reshape(-1, 4).T
    outcomes = zip(("probabilities", "next_states", "rewards", "terminated"), columns, strict=True)
    known = {"n_actions": n_actions, "offsets": offsets, "start": start, "masks": masks}
    return {**known, **dict(outcomes), "layout": layout_of(core)}


def layout_of(core: Any) -> GridLayout | None:
    """Return the map of a FrozenLake or a CliffWalking."""
    lake, cliff, _ = stock_classes()
    up, left, down, right = (-1, 0), (0, -1), (1, 0), (0, 1)
    if lake in type(core).__mro__:
        return GridLayout(
            tuple(row.tobytes().decode() for row in core.desc), (left, down, right, up)
        )
    if cliff in type(core).__mro__:
        cells = np.where(core._cliff, "C", ".")
        cells.flat[core.start_state_index], cells[-1, -1] = "S", "G"
        return GridLayout(tuple(map("".join, cells)), (up, right, down, left))
    return None
