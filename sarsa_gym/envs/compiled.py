"""`compile`: an exact copy of an env, whose reset and step also exist as compiled code."""

import copy
from dataclasses import replace
from typing import Any, final

import gymnasium as gym
import numpy as np

from sarsa_gym.envs.tabular import TabularEnv
from sarsa_gym.mdp import probes, toy_text
from sarsa_gym.mdp.mdp import TabularMDP
from sarsa_gym.mdp.simulator import Simulator
from sarsa_gym.util import checks, extras
from sarsa_gym.util.wrappers import Env, Info, layers, time_limit


class CopiedEnv(TabularEnv):
    """A model and a time limit in one env. A toy-text `artist` draws the states, if given."""

    def __init__(
        self,
        mdp: TabularMDP,
        time_limit: int | None = None,
        render_mode: str | None = None,
        artist: Any = None,
    ) -> None:
        super().__init__(mdp, render_mode)
        self._max_episode_steps = (
            None if time_limit is None else checks.integer("time_limit", time_limit)
        )
        self._elapsed_steps = 0
        self._artist = artist
        self._last_action: int | None = None
        assert self.spec
        self.spec.max_episode_steps = self._max_episode_steps

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[int, Info]:
        """Draw a first state, and restart the time limit."""
        self._elapsed_steps, self._last_action = 0, None
        return super().reset(seed=seed, options=options)

    def step(self, action: int) -> tuple[int, float, bool, bool, Info]:
        """Play an action, and truncate at the time limit."""
        state, reward, terminated, _, info = TabularEnv.step(self, action)
        self._elapsed_steps += 1
        self._last_action, limit = action, self._max_episode_steps
        return state, reward, terminated, limit is not None and self._elapsed_steps >= limit, info

    def render(self) -> str | np.ndarray | None:
        """Draw the current state as the original env would."""
        if self._artist is None:
            return super().render()
        self._artist.s, self._artist.lastaction = self._state(), self._last_action
        frame: str | np.ndarray | None = self._artist.render()
        return frame


@final
class CompiledEnv(CopiedEnv):
    """What `compile` returns: an ordinary env, on which agents run their loop under numba."""

    def compiled_task(self) -> Simulator | None:
        """Return reset and step as a kernel class, unless they or the spaces were replaced."""
        spaces = [self.observation_space, self.action_space]
        if (
            type(self) is not CompiledEnv
            or any(toy_text.is_patched(self, method) for method in ("reset", "step"))
            or spaces != [gym.spaces.Discrete(n) for n in (self.mdp.n_states, self.mdp.n_actions)]
        ):
            return None
        dynamics = self.mdp.dynamics
        has_chance = dynamics.width != 1 or self.mdp.start.max() != 1
        limit = checks.limit("time_limit", self._max_episode_steps)
        return Simulator(dynamics, limit, has_chance, self.mdp.masks)


def exact_model(env: Env) -> tuple[TabularMDP, int | None]:
    """Return the model and time limit that give `env`'s very trajectories, or say why none do."""
    *wrappers, core = layers(env)
    try:
        for wrapper in wrappers:
            if type(wrapper) not in toy_text.MAKE_WRAPPERS:
                raise ValueError(
                    f"the wrapper {type(wrapper).__name__} runs Python code on each step; "
                    "learn on the env as it is, or compile it without the wrapper"
                )
        if getattr(core, "render_mode", None) == "human":
            raise ValueError("render_mode='human' draws each step; make the env without it")
        toy_text.trusted_core(env)
        if hasattr(core, "P") and not toy_text.is_known(type(core)):
            raise ValueError(
                f"{type(core).__name__} is a class or subclass whose step "
                "is not known to follow P; "
                "if it does, compile TabularEnv(TabularMDP.from_env(env))"
            )
        mdp = TabularMDP.from_env(env)
        if not isinstance(core, TabularEnv):
            probes.check_trajectories(env.unwrapped, mdp)
        return mdp, time_limit(env)
    except ValueError as reason:
        raise ValueError(f"cannot compile: {reason}") from None


def compile(env: Env) -> CompiledEnv:
    """Return a copy of `env` on which `learn` and `evaluate` run compiled, to equal results.

    Takes this package's envs, FrozenLake, CliffWalking and Taxi, under `gym.make`'s own wrappers.
    The copy has the original's `spec`. A wrapper put around it works, at the speed of Python.

    Raises:
        ValueError: With the reason, for an env that cannot be copied exactly, such as a subclass,
            fickle Taxi, or one whose first 300 seeded steps differ from the copy's.
    """
    mdp, limit = exact_model(env)
    extras.require("numba", "compile")
    core: Env = env.unwrapped
    artist = getattr(core, "_artist", None)
    if core.render_mode and not isinstance(core, TabularEnv):
        artist = copy.copy(core)
    compiled = CompiledEnv(mdp, limit, core.render_mode, artist)
    compiled.metadata = {**core.metadata, "render_modes": compiled.metadata["render_modes"]}
    if env.spec is not None:
        compiled.spec = replace(env.spec, max_episode_steps=limit)
    return compiled
