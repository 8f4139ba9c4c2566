"""What each part and constant of the default for large tasks is worth: docs/features.md.

Each run has a variant of its own, drawn from one of ten families. None is a task of the race.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import gymnasium as gym
import large_tasks as large
import numpy as np
from measure import Make, changed, figure, heading, row

import sarsa_gym as sg
from sarsa_gym.runner import compiled_player

Env = gym.Env[Any, Any]
Draw = Callable[[np.random.Generator], Env]
BUDGETS, SEEDS = (20_000, 70_000), range(300, 304)


def car(rng: np.random.Generator) -> Env:
    env: Any = gym.make("MountainCar-v0", max_episode_steps=300)
    env.unwrapped.force, env.unwrapped.gravity = rng.uniform([8e-4, 2.2e-3], [1.2e-3, 2.8e-3])
    return env


def pole(rng: np.random.Generator) -> Env:
    env: Any = gym.make("CartPole-v1")
    env.unwrapped.force_mag, env.unwrapped.gravity = rng.uniform([6, 7], [14, 13])
    return env


def maze(rng: np.random.Generator) -> Env:
    """Its bounds are wide, so that it gets no table."""
    task = large.labyrinth(int(rng.integers(20, 30)), rng.integers(1, 10**6))
    return replace(task, space=gym.spaces.MultiDiscrete([99, 99])).env()


def cut(task: large.LargeTask, rng: np.random.Generator) -> Env:
    return replace(task, limit=int(task.limit * rng.uniform(0.4, 0.9))).env()


# What draws a variant, and the episodes that judge a policy on it.
FAMILIES: dict[str, tuple[Draw, int]] = {
    "lost sales": (lambda rng: large.lost_sales(3, rng.uniform(4, 19), 0).env(), 20),
    "queues": (partial(cut, large.queues(4)), 30),
    "courier": (lambda rng: large.courier(int(rng.integers(4, 7))).env(), 100),
    "offers": (lambda rng: large.offers(30, rng.integers(2, 10**6)).env(), 3_000),
    "battery": (partial(cut, large.battery()), 20),
    "seats": (lambda rng: large.seats(int(rng.integers(70, 95))).env(), 50),
    "snake": (partial(cut, large.snake(5)), 40),
    "maze": (maze, 1),
    "car": (car, 15),
    "pole": (pole, 8),
}


def flattened(env: Env, seed: int) -> sg.Agent:
    board = len(env.observation_space.shape or ()) > 1
    return sg.Sarsa(gym.wrappers.FlattenObservation(env) if board else env, seed=seed)


growth, values, credit, explorer = (
    partial(changed, sg.Sarsa, part)
    for part in ("values__features__growth", "values", "credit", "explorer")
)
CHANGES: dict[str, Make] = {
    "Only the seed": lambda env, seed: sg.Sarsa(env, seed=seed + 1000),
    "No tilings are chosen": growth(most_searched=0),
    "Growth at 3-fold steps, for 1.55": values(features__pace=3.0),
    "1 draft, for 48": growth(drafts=1),
    "No number is favoured": growth(favour=0.0),
    "No sums or differences": growth(differences=0.0),
    "At most 4 tiles across, for 23": growth(finest=2.0),
    "A board is flattened": flattened,
    "λ = 0": credit(lam=0.0),
    "λ = 0.95": credit(lam=0.95),
    "No change in max Q": credit(refresh=0.0),
    "Step sizes do not fall": values(value_updates=1e12, advantage_updates=1e12),
    "A value step of 0.15, for 0.6": values(value_step=0.15),
    "An advantage step of 0.5, for 0.11": values(advantage_step=0.5),
    "π is not subtracted": values(baseline=0.0),
    "No mean error m": values(mean_step=0.0),
    "No softmax": explorer(temperature=0.0),
    "A temperature of 1.6, for 0.4": explorer(temperature=1.6),
    "No cooling": explorer(cooling=0.0),
    "No ε": explorer(random_steps=1e-9, least_epsilon=0.0),
    "No covering": explorer(share=0.0, informed=True),
    "Covering whatever d is": explorer(power=0.0),
    "Covering repeats no action": explorer(coverage__repeat=0.0),
    "It never acts as a table": explorer(tabular_above=1.0),
}


def returns(
    make: Make, draw: Draw, episodes: int, seed: int, budgets: tuple[int, ...] = BUDGETS
) -> list[float]:
    """Return the greedy return on one variant, after each budget."""
    agent, means = make(draw(np.random.default_rng(seed)), seed=seed), []
    for steps in budgets:
        agent.learn(steps=steps - agent.steps)
        means.append(sg.evaluate(agent, agent.env, episodes=episodes, seed=seed).mean)
    return means


def runs(make: Make) -> np.ndarray:
    """Return the returns by family, variant and budget."""
    families = FAMILIES.values()
    return np.array([[returns(make, *family, seed) for seed in SEEDS] for family in families])


def noisy_pole(rng: np.random.Generator) -> Env:
    """It shows 200 more numbers, which do not matter."""
    space = gym.spaces.Box(-np.inf, np.inf, (204,), np.float64)
    return gym.wrappers.TransformObservation(pole(rng), lambda x: np.r_[rng.random(200), x], space)


def wide_courier(rng: np.random.Generator) -> Env:
    return large.courier(int(rng.integers(9, 12))).env()


def thermostat(rng: np.random.Generator) -> Env:
    """Keep a temperature on a setting that wanders. Only a near match pays."""
    most = int(rng.integers(100, 300))

    def reset(s: np.ndarray, rng: np.random.Generator) -> None:
        s[:] = rng.integers(10, most - 10) + rng.integers(-10, 11, 2)

    def step(s: np.ndarray, a: int, rng: np.random.Generator) -> tuple[float, bool]:
        s[:] = np.clip(s + np.array([2 * (a - 1), rng.integers(-1, 2)]), 0, most)
        return float(abs(s[0] - s[1]) <= 1), False

    space = gym.spaces.MultiDiscrete([most + 1] * 2)
    return large.LargeTask(space, 3, 50, reset, step, lambda s, rng: 1).env()


def cases() -> None:
    """Some parts matter only on one kind of task."""
    heading("Single cases on large tasks", "Change", "Task", "Steps", "Default", "Changed")
    for label, name, draw, steps, episodes in (
        ("No number is favoured", "pole, with 200 more numbers", noisy_pole, 60_000, 10),
        ("No sums or differences", "courier, 9 to 11 across", wide_courier, 300_000, 100),
        ("At most 4 tiles across, for 23", "courier, 9 to 11 across", wide_courier, 300_000, 100),
        ("No sums or differences", "thermostat", thermostat, 30_000, 100),
        ("At most 4 tiles across, for 23", "thermostat", thermostat, 30_000, 100),
    ):
        means = (
            np.mean([returns(make, draw, episodes, seed, (steps,)) for seed in SEEDS])
            for make in (sg.Sarsa, CHANGES[label])
        )
        row(label, name, f"{steps:,}", *map(figure, means))


def ablate() -> None:
    heading("Ablations on large tasks", "Change", "Mean effect", "Greatest loss")
    usual = runs(sg.Sarsa)
    for label, make in CHANGES.items():
        other = runs(make)
        effects = (other - usual) / np.maximum(np.maximum(abs(other), abs(usual)), 1e-9)
        error = np.sqrt(effects.mean(axis=2).var(axis=1, ddof=1).mean() / effects[..., 0].size)
        family, budget = divmod(int(effects.mean(axis=1).argmin()), len(BUDGETS))
        before, after = (figure(each[family, :, budget].mean()) for each in (usual, other))
        loss = f"{list(FAMILIES)[family]} at {BUDGETS[budget]:,}: {before} to {after}"
        cells = f"{effects.mean():+.1%} ± {error:.1%}", loss
        row(label, *(cell.replace("-", "\N{MINUS SIGN}") for cell in cells))


def main() -> None:
    with compiled_player.forced(True):
        ablate()
        cases()
