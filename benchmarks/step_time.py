"""The learner's own time for a step with the default features, beside a step of FrozenLake.

Each task's steps are recorded under random play and played back, so the env costs next to nothing.
"""

import itertools
import time
from collections.abc import Callable
from typing import Any

import gymnasium as gym
from large_tasks import TASKS
from measure import heading, row

import sarsa_gym as sg

STEPS, REPEATS = 5_000, 15


class Playback(gym.Env[Any, Any]):
    def __init__(self, env: gym.Env[Any, Any]) -> None:
        self.observation_space, self.action_space = env.observation_space, env.action_space
        self.first, steps = env.reset(seed=0), []
        info = self.first[1]
        for _ in range(20_000):
            steps.append(result := env.step(env.action_space.sample(info.get("action_mask"))))
            info = env.reset()[1] if result[2] or result[3] else result[4]
        self.steps = itertools.cycle(steps)

    def reset(self, **options: Any) -> tuple[Any, dict[str, Any]]:
        return self.first

    def step(self, action: Any) -> Any:
        return next(self.steps)


def microseconds(job: Callable[[], object]) -> float:
    began = time.process_time()
    job()
    return (time.process_time() - began) / STEPS * 1e6


def lake_steps(lake: gym.Env[Any, Any]) -> None:
    for n in range(STEPS):
        if any(lake.step(n % 4)[2:4]):
            lake.reset()


def main() -> None:
    heading("The learner's time", "Task", "Numbers", "Actions", "Microseconds", "FrozenLake steps")
    (lake := gym.make("FrozenLake-v1")).reset(seed=0)
    envs = {name: TASKS[name]().env() for name in ("knapsack", "lost sales", "2048")}
    for name, env in ({"CartPole-v1": gym.make("CartPole-v1")} | envs).items():
        agent = sg.Sarsa(Playback(env), seed=0)
        agent.learn(steps=1_100_000)  # By then it has all its tilings.
        jobs = (lambda agent=agent: agent.learn(steps=STEPS)), lambda: lake_steps(lake)
        times = [[microseconds(job) for job in jobs] for _ in range(REPEATS)]
        ours, theirs = map(min, zip(*times, strict=True))
        size = len(agent.ranges[0]), len(agent.actions)
        row(name, *size, f"{ours:.1f}", f"{ours / theirs:.2f}")


if __name__ == "__main__":
    main()
