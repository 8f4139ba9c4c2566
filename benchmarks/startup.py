"""What a new process costs."""

import statistics
import tempfile

from measure import fresh_process, heading, row

FIRST_CALL = """
import time, gymnasium as gym, sarsa_gym as sg
began = time.perf_counter()
sg.Sarsa(sg.compile(gym.make("FrozenLake-v1"))).learn(steps=10)
print(time.perf_counter() - began)
"""
COMMANDS = (
    "train SarsaGrid-v0 --episodes 1000",
    "train FrozenLake-v1",
    "train Taxi-v4",
    "train FrozenLake-v1 --no-compile",
    "solve Taxi-v4",
)


def main() -> None:
    heading("Start-up", "What", "Seconds", "Ratio")
    pairs = [
        [fresh_process(f"import {name}")[0] for name in ("sarsa_gym", "gymnasium")]
        for _ in range(21)
    ]
    ratio = statistics.median(ours / theirs for ours, theirs in pairs)
    row(
        "`import sarsa_gym`",
        f"{statistics.median(ours for ours, _ in pairs):.2f}",
        f"{ratio:.2f} x `import gymnasium`",
    )
    with tempfile.TemporaryDirectory() as cache:
        for state in "cold", "warm":
            seconds = float(fresh_process(FIRST_CALL, NUMBA_CACHE_DIR=cache)[2])
            row(f"First compiled call, {state} cache", f"{seconds:.2f}", "")
    for command in COMMANDS:
        code = f"from sarsa_gym.cli import main; main({command.split()})"
        row(f"`sarsa-gym {command}`", f"{min(fresh_process(code)[0] for _ in range(2)):.2f}", "")
