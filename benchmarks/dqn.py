"""Seconds until the greedy policy reaches a task's threshold, beside Stable-Baselines3's DQN."""

import math
import time
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from measure import heading, row
from stable_baselines3 import DQN
from stable_baselines3.common.callbacks import BaseCallback
from tiles import THRESHOLDS

import sarsa_gym as sg

CHECK_EVERY, EPISODES, SEEDS = 2_500, 20, range(3)
_KEYS = (
    "learning_rate", "batch_size", "buffer_size", "learning_starts", "gamma",
    "target_update_interval", "train_freq", "gradient_steps", "exploration_fraction",
    "exploration_final_eps",
)  # fmt: skip
# The steps and settings of the RL Baselines3 Zoo's hyperparams/dqn.yml.
ZOO = {
    "MountainCar-v0": (120_000, (4e-3, 128, 10_000, 1000, 0.98, 600, 16, 8, 0.2, 0.07)),
    "CartPole-v1": (50_000, (2.3e-3, 64, 100_000, 1000, 0.99, 10, 256, 128, 0.16, 0.04)),
    "Acrobot-v1": (100_000, (6.3e-4, 128, 50_000, 0, 0.99, 250, 4, -1, 0.12, 0.1)),
}


class Stopwatch:
    """Counts processor time, less that of its own checks."""

    def __init__(self, name: str) -> None:
        self.name, self.seconds, self.arrived = name, 0.0, False
        self._since = time.process_time()

    def carry_on(self, player: Any) -> bool:
        self.seconds += time.process_time() - self._since
        played = sg.evaluate(player, gym.make(self.name), episodes=EPISODES, seed=99)
        self.arrived, self._since = played.mean >= THRESHOLDS[self.name], time.process_time()
        return not self.arrived


def ours(name: str, seed: int) -> tuple[Stopwatch, int]:
    watch, agent = Stopwatch(name), sg.SarsaLambda(gym.make(name), seed=seed)
    agent.learn(steps=100_000, callback=lambda a, _: watch.carry_on(a), callback_steps=CHECK_EVERY)
    return watch, agent.steps


def theirs(name: str, seed: int) -> tuple[Stopwatch, int]:
    class Check(BaseCallback):
        def _on_step(self) -> bool:
            due = self.num_timesteps % CHECK_EVERY == 0
            return not due or watch.carry_on(lambda x: int(model.predict(x, deterministic=True)[0]))

    watch, (steps, values) = Stopwatch(name), ZOO[name]
    settings: dict[str, Any] = dict(zip(_KEYS, values, strict=True))
    model = DQN("MlpPolicy", name, policy_kwargs={"net_arch": [256, 256]}, seed=seed, **settings)
    model.learn(steps, Check())
    return watch, model.num_timesteps


def cells(race: Callable[[str, int], tuple[Stopwatch, int]], name: str) -> tuple[float, str]:
    """A run that never arrives counts as arriving when its budget ends."""
    runs = [race(name, seed) for seed in SEEDS]
    seconds = float(np.median([watch.seconds for watch, _ in runs]))
    steps, arrived = np.median([n for _, n in runs]), sum(watch.arrived for watch, _ in runs)
    return seconds, f"{seconds:.2f} s, {steps:,.0f} steps, {arrived} of {len(runs)} arrive"


def main() -> None:
    torch.set_num_threads(1)
    heading("Time to the threshold", "Task", "`SarsaLambda`", "DQN", "Sooner")
    for name in THRESHOLDS:
        ours(name, 100)  # Compiles.
        (quick, our_text), (slow, their_text) = cells(ours, name), cells(theirs, name)
        row(name, our_text, their_text, f"{math.floor(slow / quick)} x")
