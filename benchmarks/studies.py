"""Speed of a compiled study on two cores."""

from functools import partial

import gymnasium as gym
from measure import CONSTANT, RATE_COLUMNS, TASKS, c_job, heading, report

import sarsa_gym as sg


def study_steps(env_id: str, **size: int) -> float:
    return float(sg.study(env_id, {"sarsa": CONSTANT}, workers=2, **size)["sarsa"].steps.sum())


def main() -> None:
    heading("Studies, on two cores", *RATE_COLUMNS)
    for name, short_runs in zip(TASKS, (100_000, 20_000, 5_000), strict=True):
        in_c = c_job(gym.make(name), 20_000_000)
        study_steps(name, runs=2, steps=10**6)
        report(
            f"{name}, 64 runs of a million steps",
            partial(study_steps, name, runs=64, steps=10**6),
            in_c,
            "C",
            3,
        )
        report(
            f"{name}, {short_runs:,} runs of 100 episodes",
            partial(study_steps, name, runs=short_runs, episodes=100),
            in_c,
            "C",
            3,
        )
