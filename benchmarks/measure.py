"""What the benchmarks share: the C baseline, fair timing, test tasks and the report's rows."""

import ctypes
import functools
import math
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.toy_text.frozen_lake import generate_random_map

import sarsa_gym as sg
from sarsa_gym.envs.compiled import exact_model

# The settings that both baselines have built in.
CONSTANT: dict[str, Any] = {"alpha": 0.1, "epsilon": 0.1, "gamma": 0.99, "use_action_mask": False}
TASKS = ("FrozenLake-v1", "CliffWalking-v1", "Taxi-v4")
Job = Callable[[], float]  # Does some work, and returns how much.
Make = Callable[..., sg.Agent]


def changed(cls: Make, part: str, **changes: Any) -> Make:
    """Return a maker of agents with other values in a `part` of the rule. `a__b` means `a.b`."""

    def make(env: Any, seed: int) -> sg.Agent:
        agent = cls(env, seed=seed)
        for path, value in changes.items():
            *owners, name = f"{part}__{path}".split("__")
            setattr(functools.reduce(getattr, owners, agent.rule), name, value)
        return agent

    return make


@functools.cache
def _c_library() -> ctypes.CDLL:
    with tempfile.TemporaryDirectory() as folder:
        source, library = Path(__file__).with_name("sarsa.c"), f"{folder}/sarsa.so"
        subprocess.run(
            ["cc", "-O3", "-march=native", "-shared", "-fPIC", source, "-o", library], check=True
        )
        return ctypes.CDLL(library)


def c_job(env: gym.Env[Any, Any], steps: int) -> Job:
    """Return a job that runs sarsa.c on `env`'s model, with its tables made beforehand."""
    mdp, limit = exact_model(env)
    counts = np.diff(mdp.offsets).astype(np.int64)
    slots = np.arange(counts.max())
    outcome = mdp.offsets[:-1, None] + np.minimum(slots, counts[:, None] - 1)
    cumulative = np.where(
        slots < counts[:, None] - 1, mdp.probabilities[outcome].cumsum(axis=1), 2.0
    )
    tables = (
        cumulative,
        mdp.next_states[outcome].astype(np.int32),
        mdp.rewards[outcome],
        mdp.terminated[outcome].astype(np.uint8),
        mdp.start.cumsum(),
    )
    sarsa = _c_library().sarsa
    sarsa.restype = ctypes.c_long

    def job() -> float:
        q = np.zeros((mdp.n_states, mdp.n_actions))
        pointers = [ctypes.c_void_p(table.ctypes.data) for table in (*tables, q)]
        budget = ctypes.c_long(limit or steps), ctypes.c_long(steps)
        return float(sarsa(*q.shape, len(slots), *pointers[:-1], *budget, pointers[-1]))

    return job


def learn_job(env: gym.Env[Any, Any], steps: int, cls: Any = sg.Sarsa, **settings: Any) -> Job:
    """Return a job that makes an agent and trains it. Compilation happens now."""
    cls(env, **settings).learn(steps=10)
    return lambda: float(cls(env, seed=0, **settings).learn(steps=steps).lengths.sum())


def timed(work: Callable[[], object]) -> float:
    """Return the seconds that `work` takes."""
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def compare(
    ours: Job, theirs: Job, rounds: int = 5, clock: Callable[[], float] = time.process_time
) -> tuple[float, float]:
    """Alternate two jobs, and return the medians of our rate and of the ratio of rates."""

    def rate(job: Job) -> float:
        began = clock()
        return job() / (clock() - began)

    pairs = [(rate(ours), rate(theirs)) for _ in range(rounds)]
    return statistics.median(a for a, _ in pairs), statistics.median(a / b for a, b in pairs)


def ratio(ours: Job, theirs: Job, rounds: int = 5, *, wall: bool = False) -> str:
    """Return a table's cell. Work on several cores must go by the `wall` clock."""
    clock = time.perf_counter if wall else time.process_time
    return f"{compare(ours, theirs, rounds, clock)[1]:.2f}"


def cell(ours: Job, theirs: Job, rounds: int = 3, *, wall: bool = False) -> str:
    """Return our time for one unit of work, and the ratio of rates."""
    rate, times = compare(ours, theirs, rounds, time.perf_counter if wall else time.process_time)
    return f"{duration(1 / rate)}, {times:.2f}"


def figure(value: float, digits: int = 3) -> str:
    """Write a return for a table. A NaN leaves the cell blank."""
    if math.isnan(value):
        return ""
    short = f"{round(value, 5) + 0.0:.{digits}g}"
    text = f"{value:,.0f}" if abs(float(short)) >= 1000 else short
    return text.replace("-", "\N{MINUS SIGN}")


def duration(seconds: float) -> str:
    """Write a time in the unit that suits it."""
    units = (1, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns")
    scale, unit = next((pair for pair in units if seconds >= pair[0]), units[-1])
    return f"{seconds / scale:.3g} {unit}"


def process_job(code: str, **environment: str) -> Job:
    """Return a job that runs Python code in a new process. Time it by the wall clock."""

    def job() -> float:
        fresh_process(code, **environment)
        return 1

    return job


def command_job(line: str, **environment: str) -> Job:
    """Return a job that runs a `sarsa-gym` command in a new process."""
    code = f"from sarsa_gym.cli import main; assert main({shlex.split(line)}) == 0"
    return process_job(code, **environment)


def row(*cells: object) -> None:
    """Print one row of a Markdown table."""
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def heading(title: str, *columns: str) -> None:
    """Start a table."""
    print(f"\n### {title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def fresh_process(code: str, **environment: str) -> tuple[float, float, str]:
    """Run Python code, and return its seconds, its peak memory in MB, and what it printed."""
    peak = "\nprint(next(l for l in open('/proc/self/status') if 'VmHWM' in l).split()[1])"
    began = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-c", code + peak],
        stdout=subprocess.PIPE,
        text=True,
        check=True,
        env=os.environ | environment,
    )
    printed, _, kilobytes = done.stdout.strip().rpartition("\n")
    return time.perf_counter() - began, int(kilobytes) / 1000, printed


def random_map(size: int, seed: int, walls: float = 0.1, holes: float = 0.0) -> list[str]:
    """Return a map from corner to corner. Two edges are left clear, so that there is a way."""
    cells = np.random.default_rng(seed).choice(
        list(".#H"), (size, size), p=[1 - walls - holes, walls, holes]
    )
    cells[0], cells[:, -1] = ".", "."
    cells[0, 0], cells[-1, -1] = "S", "G"
    return ["".join(line) for line in cells]


def random_edges(nodes: int, seed: int) -> list[tuple[int, int, float]]:
    """Return four edges from each node: to the next, and to three at random. The last node ends."""
    rng = np.random.default_rng(seed)
    jumps = 1 + np.cumsum(rng.integers(1, nodes // 4, (nodes, 4)) * [0, 1, 1, 1], axis=1)
    targets, costs = (
        (np.arange(nodes)[:, None] + jumps) % (nodes + 1),
        rng.random((nodes, 4)).round(3),
    )
    return [
        (n // 4, to, -cost)
        for n, (to, cost) in enumerate(
            zip(targets.ravel().tolist(), costs.ravel().tolist(), strict=True)
        )
    ]


def random_lake(size: int, seed: int, **options: Any) -> gym.Env[Any, Any]:
    """Return FrozenLake on a generated map."""
    return gym.make("FrozenLake-v1", desc=generate_random_map(size, 0.9, seed), **options)
