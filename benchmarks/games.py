"""How well `Sarsa(env)` learns MinAtar, LunarLander, classic control and MiniGrid.

    python benchmarks/games.py [--tasks ...] [--seeds ...] [--results FOLDER]

Each finished run is kept, and is not repeated. Pass --again after changing the agent.
"""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from measure import figure, heading, row
from ppo import Curve, run_chosen, sarsa_curve


class Game(NamedTuple):
    env: Callable[[], gym.Env[Any, Any]]
    steps: int
    episodes: int = 100  # At the end. The earlier checks play a tenth as many.


def minatar(name: str) -> gym.Env[Any, Any]:
    """Return a game with its minimal action set. Freeway ends by itself at this time limit."""
    from minatar.gym import BaseEnv

    return gym.wrappers.TimeLimit(BaseEnv(name, use_minimal_action_set=True), 2501)


def minigrid(name: str) -> gym.Env[Any, Any]:
    """Return a task with its own observation: a partial view, a direction and a mission."""
    return gym.make(f"minigrid:MiniGrid-{name}-v0")


GAMES = {
    "Breakout": Game(partial(minatar, "breakout"), 1_000_000),
    "Asterix": Game(partial(minatar, "asterix"), 1_000_000),
    "Freeway": Game(partial(minatar, "freeway"), 1_000_000, 20),
    "Seaquest": Game(partial(minatar, "seaquest"), 1_000_000),
    "Space Invaders": Game(partial(minatar, "space_invaders"), 1_000_000),
    "LunarLander-v3": Game(partial(gym.make, "LunarLander-v3"), 300_000),
    "MountainCar-v0": Game(partial(gym.make, "MountainCar-v0"), 100_000),
    "CartPole-v1": Game(partial(gym.make, "CartPole-v1"), 100_000),
    "Acrobot-v1": Game(partial(gym.make, "Acrobot-v1"), 100_000),
    "DoorKey-5x5": Game(partial(minigrid, "DoorKey-5x5"), 500_000),
    "DoorKey-6x6": Game(partial(minigrid, "DoorKey-6x6"), 500_000),
    "Dynamic-Obstacles-6x6": Game(partial(minigrid, "Dynamic-Obstacles-6x6"), 500_000),
}


def sarsa(name: str, seed: int) -> Curve:
    env, steps, episodes = GAMES[name]
    checks = {steps // 10: episodes // 10, steps * 3 // 10: episodes // 10, steps: episodes}
    return sarsa_curve(env, seed, checks)


def main(arguments: Sequence[str] = ()) -> None:
    results, names = run_chosen(arguments, __doc__, {"sarsa": sarsa}, GAMES)
    heading("Games", "Task", "Steps", "Seeds", "Median", "Worst seed", "Processor seconds")
    for name in names:
        if curves := results.curves("sarsa", name):
            steps, seconds, means = np.array(curves)[:, -1].T
            figures = map(figure, (np.median(means), means.min(), np.median(seconds)))
            row(name, f"{steps[0]:,.0f}", len(curves), *figures)


if __name__ == "__main__":
    main(sys.argv[1:])
