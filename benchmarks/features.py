"""What each way of using an agent costs, on a small task and on a large one."""

import copy
import tempfile
import time
from collections.abc import Callable, Iterator
from typing import Any

import gymnasium as gym
import numpy as np
from measure import duration, heading, random_map, row

import sarsa_gym as sg

Case = tuple[str, Callable[[], object], int]  # What it is, the work, and how many units that is.


def random_log(env: gym.Env[Any, Any], steps: int) -> list[tuple[Any, ...]]:
    rows, (state, _) = [], env.reset(seed=0)
    for action in np.random.default_rng(0).integers(4, size=steps).tolist():
        after, reward, *flags, _ = env.step(action)
        rows.append((state, action, reward, after, *flags))
        state = env.reset()[0] if any(flags) else after
    return rows


def cases(size: int, folder: str) -> Iterator[Case]:
    env = sg.map_env(random_map(size, 91), slip=0.1, max_episode_steps=50 * size)
    fast, log = sg.compile(env), random_log(env, 100_000)
    vector = gym.vector.SyncVectorEnv([lambda: copy.deepcopy(env)] * 8)
    sarsa, planner, states = sg.Sarsa(fast, seed=0), sg.Planner(fast, seed=0), np.arange(10**5) % 99

    def answer() -> None:
        planner.learn(steps=1)
        planner.predict(0)

    yield "Making a `Sarsa`", lambda: sg.Sarsa(env), 1
    yield "`Sarsa.learn`, compiled, a step", lambda: sarsa.learn(steps=10**6), 10**6
    yield "`Sarsa.learn`, compiled, a call", lambda: sarsa.learn(steps=1), 1
    quiet = {"callback": lambda *_: None, "callback_steps": 1}
    yield "A compiled callback", lambda: sarsa.learn(steps=10**4, **quiet), 10**4
    yield "`Sarsa.learn`, Python env, a step", lambda: sg.Sarsa(env).learn(steps=10**5), 10**5
    yield "`Sarsa.learn`, 8 sync envs, a step", lambda: sg.Sarsa(vector).learn(steps=30_000), 30_000
    yield "`Sarsa.update`", lambda: [sarsa.update(*step) for step in log[:20_000]], 20_000
    yield "`Sarsa.learn_from`, a row", lambda: sg.Sarsa(env).learn_from(log), len(log)
    yield "`Sarsa.predict`, one", lambda: [sarsa.predict(3) for _ in range(1000)], 1000
    yield "`Sarsa.predict`, each of a batch", lambda: sarsa.predict(states), len(states)
    yield "`Sarsa.policy`", sarsa.policy, 1
    yield "`Sarsa.save`", lambda: sarsa.save(f"{folder}/agent.npz"), 1
    yield "`load`", lambda: sg.load(f"{folder}/agent.npz"), 1
    yield "`Planner.learn`, compiled, a step", lambda: planner.learn(steps=10**5), 10**5
    yield "`Planner`'s answer", answer, 1
    yield "`Planner.learn_from`, a row", lambda: sg.Planner(env).learn_from(log), len(log)


def seconds_each(work: Callable[[], object], units: int) -> str:
    times = []
    for _ in range(3):  # The first may compile.
        began = time.process_time()
        work()
        times.append((time.process_time() - began) / units)
    return duration(min(times))


def main() -> None:
    heading("Each feature", "What", "100 states", "250,000 states")
    with tempfile.TemporaryDirectory() as small, tempfile.TemporaryDirectory() as large:
        for (what, *one), (_, *other) in zip(cases(10, small), cases(500, large), strict=True):
            row(what, seconds_each(*one), seconds_each(*other))
