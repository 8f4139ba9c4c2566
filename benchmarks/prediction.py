"""`TD`, against `Sarsa` at constant settings on the same task."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from measure import CONSTANT, Job, cell, command_job, heading, learn_job, random_map, row

import sarsa_gym as sg
from sarsa_gym.runner import compiled_player

STEPS = 2_000_000


def cells(size: int, path: Path) -> Iterator[tuple[str, str]]:
    path.write_text("\n".join(random_map(size, 57)))
    env = sg.load_env(path, slip=0.1, max_episode_steps=50 * size)
    fast, leaning = sg.compile(env), np.tile([0.2, 0.2, 0.3, 0.3], (size * size, 1))
    sarsa = learn_job(fast, STEPS, **CONSTANT)
    for what, settings in (
        ("one step", {}),
        ("8 steps", {"n_steps": 8}),
        ("λ = 0.5", {"lam": 0.5}),
        ("Monte Carlo", {"monte_carlo": True}),
        ("off-policy", {"policy": leaning, "behaviour": "random"}),
    ):
        yield f"Compiled, {what}, a step", cell(learn_job(fast, STEPS, sg.TD, **settings), sarsa)
    with compiled_player.forced(True):
        jobs: list[Job] = [learn_job(env, 50_000, sg.TD), learn_job(env, 50_000, **CONSTANT)]
        yield "A Python env, a step", cell(*jobs)
    train = f"train {path} --env-arg slip=0.1 --max-episode-steps {50 * size} --seed 0"
    jobs = [command_job(f"{train} --algorithm td"), command_job(train)]
    for job in jobs:  # To fill the cache.
        job()
    yield "`sarsa-gym train --algorithm td`, against plain `train`", cell(*jobs, 1, wall=True)


def main() -> None:
    heading("TD, against Sarsa", "`TD`", "100 states", "40,000 states")
    with tempfile.TemporaryDirectory() as folder:
        both = (cells(size, Path(folder, f"{size}.txt")) for size in (10, 200))
        for (what, small), (_, large) in zip(*both, strict=True):
            row(what, small, large)
