"""MiniGrid's DoorKey-5x5, with its steps remembered so that millions take seconds."""

import copy
import functools
from collections.abc import Hashable
from typing import Any

import gymnasium as gym
import numpy as np

import sarsa_gym as sg


class DoorKey(gym.Env[int, int]):
    """Each move is asked of the real env once. The agent sees its view and direction, numbered."""

    def __init__(self) -> None:
        real: Any = gym.make("minigrid:MiniGrid-DoorKey-5x5-v0").unwrapped
        self.observation_space, self.action_space = gym.spaces.Discrete(1000), real.action_space
        self.limit, self.move = real.max_steps, functools.cache(self._move)
        self.views: dict[Hashable, int] = {}
        self.worlds: dict[Hashable, tuple[Any, int]] = {}
        # The 48 layouts are equally likely.
        layouts = (self._note(real, real.reset(seed=seed)[0]) for seed in range(1000))
        self.starts = list(dict.fromkeys(layouts))

    def _note(self, real: Any, seen: dict[str, Any]) -> Hashable:
        state = real.grid.encode().tobytes(), *real.agent_pos, real.agent_dir
        if state not in self.worlds:
            view = seen["image"].tobytes(), seen["direction"]
            self.worlds[state] = copy.deepcopy(real), self.views.setdefault(view, len(self.views))
        return state

    def _move(self, state: Hashable, action: int) -> tuple[Hashable, bool]:
        real = copy.deepcopy(self.worlds[state][0])
        seen, _, arrived, _, _ = real.step(action)
        return self._note(real, seen), arrived

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[int, dict[str, Any]]:
        super().reset(seed=seed)
        layout = options["layout"] if options else self.np_random.integers(len(self.starts))
        self.state, self.steps = self.starts[layout], 0
        return self.worlds[self.state][1], {}

    def step(self, action: int) -> tuple[int, float, bool, bool, dict[str, Any]]:
        self.state, arrived = self.move(self.state, int(action))
        self.steps += 1
        reward = arrived * (1 - 0.9 * self.steps / self.limit)
        return self.worlds[self.state][1], reward, arrived, self.steps >= self.limit, {}

    def score(self, agent: sg.Agent) -> float:
        """Return the greedy policy's mean return over all the layouts."""
        policy, rewards = agent.q.argmax(axis=1), []
        for layout in range(len(self.starts)):
            (view, _), ended = self.reset(options={"layout": layout}), [False]
            while not any(ended):
                view, reward, *ended, _ = self.step(policy[view])
            rewards.append(reward)
        return float(np.mean(rewards))
