"""The study files of agents/, at full size, through the command line."""

import json
from pathlib import Path
from typing import Any

import gymnasium as gym
from measure import c_job, fresh_process, heading, row, timed

AGENTS = Path(__file__).parent.parent / "agents"


def run(name: str, c_rate: float) -> dict[str, dict[str, Any]]:
    arguments = ["study", str(AGENTS / f"{name}.toml"), "--json", "--workers", "2"]
    seconds, megabytes, printed = fresh_process(
        f"from sarsa_gym.cli import main; main({arguments})"
    )
    result = json.loads(printed)
    ratio = result["steps"] / seconds / c_rate
    row(
        f"`{name}.toml`",
        f"{result['steps'] / 1e6:,.0f}",
        f"{seconds:.1f}",
        f"{megabytes:.0f}",
        f"{ratio:.2f} x C",
    )
    return {line["label"]: line for line in result["summary"]}


def main() -> None:
    steps = 200_000_000
    c_rate = steps / timed(c_job(gym.make("CliffWalking-v1"), steps))
    heading("The textbook's studies", "File", "Million steps", "Seconds", "MB", "Ratio")
    names = "example-6.5", "example-6.6", "figure-6.3-interim", "figure-6.3-asymptotic"
    windy, cliff, *figure = (run(name, c_rate) for name in names)
    print(f"\nExample 6.5: {windy['SARSA']['episodes']:.1f} episodes")
    for label, line in cliff.items():
        print(
            f"Example 6.6, {label}: {line['mean']:.1f}; median greedy path {line['exact_median']}"
        )
    alphas = 0.1, 0.5, 0.9, 1
    heading("Figure 6.3", "Alpha", *map(str, alphas))
    for kind, lines in zip(("Interim", "Asymptotic"), figure, strict=True):
        for name in "SARSA", "Expected SARSA", "Q-learning":
            row(
                f"{kind} {name}",
                *(f"{lines[f'{name} alpha={alpha}']['mean']:.1f}" for alpha in alphas),
            )
