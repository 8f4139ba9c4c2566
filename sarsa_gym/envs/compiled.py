"""`compile`: an exact copy of an env, whose reset and step also exist as compiled code."""

import copy
from typing import Any, final

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec

from sarsa_gym.core import checks, extras
from sarsa_gym.envs.tabular import TabularEnv
from sarsa_gym.models import toy_text
from sarsa_gym.models.mdp import TabularMDP
from sarsa_gym.models.simulator import Simulator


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
        self._max_episode_steps = time_limit
        self._steps_left = self._limit = checks.limit("time_limit", time_limit)
        self._artist = artist
        self._last_action: int | None = None
        self.spec = EnvSpec(
            "SarsaCompiled-v0",
            entry_point=f"{__name__}:{type(self).__name__}",
            max_episode_steps=time_limit,
            kwargs={"mdp": mdp, "time_limit": time_limit, "render_mode": render_mode},
        )

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[int, dict[str, Any]]:
        """Draw a first state, and restart the time limit."""
        self._steps_left, self._last_action = self._limit, None
        return super().reset(seed=seed, options=options)

    def step(self, action: int) -> tuple[int, float, bool, bool, dict[str, Any]]:
        """Play an action, and truncate at the time limit."""
        state, reward, terminated, _, info = TabularEnv.step(self, action)
        self._steps_left -= 1
        self._last_action = action
        return state, reward, terminated, self._steps_left <= 0, info

    def render(self) -> Any:
        """Draw the current state as the original env would."""
        if self._artist is None:
            return super().render()
        self._artist.s, self._artist.lastaction = self._state(), self._last_action
        return self._artist.render()


@final
class CompiledEnv(CopiedEnv):
    """What `compile` returns: an ordinary env, on which agents run their loop under numba."""

    def compiled_task(self) -> Simulator | None:
        """Return reset and step as a kernel class, unless someone has replaced them."""
        if type(self) is not CompiledEnv or any(
            toy_text.is_patched(self, m) for m in ("reset", "step")
        ):
            return None
        masked = self.mdp.masks is not None
        masks = self.mdp.masks if masked else np.zeros((0, 0), bool)
        seen = np.zeros(self.mdp.n_states if masked else 0, bool)
        dynamics = self.mdp.dynamics
        has_chance = dynamics.width != 1 or self.mdp.start.max() != 1
        return Simulator(dynamics, self._limit, has_chance, masked, masks, seen)


def exact_model(env: gym.Env[Any, Any]) -> tuple[TabularMDP, int | None]:
    """Return the model and time limit that give `env`'s very trajectories, or say why none do."""
    *wrappers, core = toy_text.layers(env)
    try:
        for wrapper in wrappers:
            if type(wrapper) not in toy_text.MAKE_WRAPPERS:
                raise ValueError(
                    f"the wrapper {type(wrapper).__name__} runs Python code on each step; "
                    "learn on the env as it is, or compile it without the wrapper"
                )
        if core.render_mode == "human":
            raise ValueError("render_mode='human' draws each step; make the env without it")
        toy_text.trusted_core(env)
        if not toy_text.is_known(type(core)):
            raise ValueError(
                f"{type(core).__name__} is a class or subclass whose step "
                "is not known to follow P; "
                "if it does, compile TabularEnv(TabularMDP.from_env(env))"
            )
        return TabularMDP.from_env(env), toy_text.time_limit(env)
    except ValueError as reason:
        raise ValueError(f"cannot compile: {reason}") from None


def compile(env: gym.Env[Any, Any]) -> CompiledEnv:
    """Return a copy of `env` on which `learn` and `evaluate` run compiled, to equal results.

    Takes this package's envs, FrozenLake, CliffWalking and Taxi, under `gym.make`'s own wrappers.

    Raises:
        ValueError: With the reason, for an env that cannot be copied exactly.
    """
    mdp, limit = exact_model(env)
    extras.require("numba", "compile")
    core: Any = env.unwrapped
    artist = getattr(core, "_artist", None)
    if core.render_mode and not isinstance(core, TabularEnv):
        artist = copy.copy(core)
    compiled = CompiledEnv(mdp, limit, core.render_mode, artist)
    if core.spec is not None and compiled.spec is not None:
        compiled.spec = EnvSpec(
            core.spec.id,
            compiled.spec.entry_point,
            reward_threshold=core.spec.reward_threshold,
            max_episode_steps=limit,
            kwargs=compiled.spec.kwargs,
        )
    return compiled
