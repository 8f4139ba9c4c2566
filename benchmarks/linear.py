"""Each kind of features, against the same env played with no agent."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from measure import cell, command_job, heading, learn_job, process_job, row

import sarsa_gym as sg
from sarsa_gym.runner import compiled_player

STEPS = 20_000
HERE = {"PYTHONPATH": f"{Path(__file__).parent}:{Path(__file__).parent.parent}"}


class Drift(gym.Env[Any, Any]):
    """Noise moves some numbers. An action pushes the first, whose distance from 0 costs."""

    def __init__(self, numbers: int) -> None:
        self.observation_space = gym.spaces.Box(-np.inf, np.inf, (numbers,), np.float64)
        self.action_space = gym.spaces.Discrete(3)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.x = self.np_random.normal(size=self.observation_space.shape)
        return self.x, {}

    def step(self, action: int) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        self.x = 0.9 * self.x + self.np_random.normal(0, 0.4, len(self.x))
        self.x[0] += 0.3 * (action - 1)
        return self.x, -abs(float(self.x[0])), False, False, {}


gym.register("Drift-v0", Drift, max_episode_steps=200)


def play(numbers: int, steps: int) -> float:
    """Step the env, and learn nothing."""
    (env := gym.make("Drift-v0", numbers=numbers)).reset(seed=0)
    for step in range(steps):
        if env.step(step % 3)[3]:
            env.reset()
    return steps


def cells(numbers: int) -> Iterator[tuple[str, str]]:
    env = gym.make("Drift-v0", numbers=numbers)
    kinds = {"The default": None, "`Tiles()`": sg.Tiles(), "A function": np.tanh}
    for what, features in kinds.items():
        with compiled_player.forced(True):
            job = learn_job(env, STEPS, features=features)
            yield f"{what}, a step", cell(job, partial(play, numbers, STEPS))
    alone = process_job(f"import linear; linear.play({numbers}, {STEPS})", **HERE)
    make = f"sg.Sarsa(gym.make('linear:Drift-v0', numbers={numbers}), seed=0)"
    script = f"import gymnasium as gym, sarsa_gym as sg; {make}.learn(steps={STEPS})"
    train = f"train linear:Drift-v0 --env-arg numbers={numbers} --steps {STEPS} --seed 0"
    for what, job in (
        (f"The default, a script of {STEPS:,} steps", process_job(script, **HERE)),
        ("The same by `sarsa-gym train`", command_job(train, **HERE)),
        ("That with `--features tiles`", command_job(f"{train} --features tiles", **HERE)),
    ):
        job()  # To fill the cache.
        yield what, cell(job, alone, 1, wall=True)


def main() -> None:
    heading("Features, against the env alone", "Features", "4 numbers", "200 numbers")
    for (what, small), (_, large) in zip(cells(4), cells(200), strict=True):
        row(what, small, large)
