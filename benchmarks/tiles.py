"""How well and how fast tile coding learns Gymnasium's classic control tasks."""

from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
from measure import RATE_COLUMNS, heading, learn_job, report, row

import sarsa_gym as sg

THRESHOLDS = {"MountainCar-v0": -110, "CartPole-v1": 475, "Acrobot-v1": -100}


def in_other_units(name: str) -> gym.Env[Any, Any]:
    """Return a task whose observations are scaled and shifted, and declare no bounds."""
    env = gym.make(name)
    size = env.observation_space.shape[0]
    scale, shift = np.resize([300.0, -0.002, 7.0], size), np.resize([-40.0, 1.0], size)
    space = gym.spaces.Box(-np.inf, np.inf, (size,), np.float64)
    return gym.wrappers.TransformObservation(env, lambda seen: seen * scale + shift, space)


def swing() -> gym.Env[Any, Any]:
    """Return the pendulum with three torques."""
    torques = np.float32([[-2], [0], [2]])
    return gym.wrappers.TransformAction(
        gym.make("Pendulum-v1"), torques.__getitem__, gym.spaces.Discrete(3)
    )


def scores(label: str, env: gym.Env[Any, Any], cls: Any, steps: int, seeds: int = 10) -> None:
    means = []
    for seed in range(seeds):
        agent = cls(env, seed=seed)
        agent.learn(steps=steps)
        means.append(sg.evaluate(agent, env, episodes=100, seed=1000 + seed).mean)
    row(
        label,
        f"`{cls.__name__}`",
        f"{steps:,}",
        seeds,
        f"{np.median(means):.1f}",
        f"{min(means):.1f}",
    )


def bare(env: gym.Env[Any, Any], steps: int) -> int:
    env.reset(seed=0)
    for action in np.random.default_rng(0).integers(env.action_space.n, size=steps).tolist():
        if any(env.step(action)[2:4]):
            env.reset()
    return steps


def main() -> None:
    heading("Float observations", "Task", "Agent", "Steps", "Seeds", "Median", "Worst seed")
    for cls, steps in (sg.SarsaLambda, 100_000), (sg.Sarsa, 500_000):
        for name in THRESHOLDS:
            scores(name, gym.make(name), cls, steps)
    for name in THRESHOLDS:
        scores(f"{name}, in other units", in_other_units(name), sg.SarsaLambda, 100_000, 5)
    scores("Pendulum-v1, three torques", swing(), sg.SarsaLambda, 100_000, 5)
    heading("Tiles' speed", *RATE_COLUMNS)
    for name in THRESHOLDS:
        env = gym.make(name)
        job = learn_job(env, 100_000, sg.SarsaLambda)
        report(name, job, partial(bare, env, 30_000), "the bare env", 3)
