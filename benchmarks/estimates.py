"""`estimate`, against `Planner.from_log` on the same CSV file."""

import csv
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from measure import Job, cell, command_job, heading, process_job, random_map, row

import sarsa_gym as sg


def record(size: int, rows: int, path: Path) -> list[int]:
    """Write a log of a good policy that often strays, on a slippery map. Return that policy."""
    env = sg.map_env(random_map(size, 23), slip=0.2, max_episode_steps=20 * size)
    policy = sg.solve(sg.TabularMDP.from_env(env), gamma=0.999).policy.tolist()
    (state, _), draws = env.reset(seed=0), np.random.default_rng(0).integers(12, size=rows)
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["state", "action", "reward", "next_state", "terminated", "truncated"])
        for draw in draws.tolist():
            after, reward, *flags, _ = env.step(action := draw if draw < 4 else policy[state])
            writer.writerow([state, action, reward, after, *flags])
            state = env.reset()[0] if any(flags) else after
    return policy


def once(work: Callable[[], object]) -> Job:
    return lambda: (work(), 1)[1]


def cells(size: int, rows: int, path: Path) -> Iterator[tuple[str, str]]:
    policy, learn = record(size, rows, path), once(lambda: sg.Planner.from_log(path))
    yield "`estimate` of a given policy", cell(once(lambda: sg.estimate(policy, path)), learn)
    yield "`estimate(Planner, log)`", cell(once(lambda: sg.estimate(sg.Planner, path)), learn)
    script = process_job(f"import sarsa_gym as sg; sg.Planner.from_log({str(path)!r})")
    train = command_job(f"train --log {path}")
    yield "`sarsa-gym train --log`, against a script", cell(train, script, 1, wall=True)


def main() -> None:
    heading("Estimates, against learning", "What", "5,000 rows", "200,000 rows")
    with tempfile.TemporaryDirectory() as folder:
        both = cells(6, 5000, Path(folder, "s.csv")), cells(40, 200_000, Path(folder, "l.csv"))
        for (what, small), (_, large) in zip(*both, strict=True):
            row(what, small, large)
