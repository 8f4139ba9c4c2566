"""How good the default settings are: the exact return of the greedy policy, over ten seeds."""

from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np
from measure import heading, random_edges, random_lake, random_map, row

import sarsa_gym as sg
from sarsa_gym.evaluation.exact import Judge

MILLION, EARLY = {"steps": 1_000_000}, {"episodes": 10_000}


def report(
    name: str, env: Any, budget: dict[str, int], score: Callable[[sg.Agent], float], best: float
) -> None:
    returns = []
    for seed in range(10):
        agent = sg.Sarsa(env, seed=seed)
        agent.learn(**budget)
        returns.append(score(agent))
    ((unit, amount),) = budget.items()
    row(name, f"{amount:,} {unit}", *(f"{x:.4g}" for x in (np.median(returns), min(returns), best)))


def report_known(name: str, env: gym.Env[Any, Any], budget: dict[str, int]) -> None:
    judge = Judge.of(env)
    report(name, sg.compile(env), budget, judge.exact_return, judge.optimal_return())


def report_blackjack(budget: dict[str, int]) -> None:
    judge = Judge.of(env := gym.make("Blackjack-v1"))
    report("Blackjack-v1", env, budget, judge.exact_return, judge.optimal_return())


def share_optimal(env_id: str, episodes: int, runs: int = 2000) -> None:
    env = sg.compile(gym.make(env_id))
    judge, best, optimal = Judge.of(env), sg.solve(env.mdp, gamma=0.99), 0
    for seed in range(runs):
        agent = sg.Sarsa(env, seed=seed)
        agent.learn(episodes=episodes)
        optimal += (best.q[np.arange(len(best.v)), judge.policy(agent)] >= best.v - 1e-9).all()
    row(env_id, f"{episodes:,}", f"{optimal / runs:.2%} of {runs:,}")


def main() -> None:
    columns = "Task", "Budget", "Median", "Worst seed", "Optimum"
    heading("The defaults", *columns)
    for name in (
        "FrozenLake-v1",
        "FrozenLake8x8-v1",
        "CliffWalking-v1",
        "CliffWalkingSlippery-v1",
        "Taxi-v4",
    ):
        report_known(name, gym.make(name), MILLION)
    report_known("Taxi-v4, rainy", gym.make("Taxi-v4", is_rainy=True), MILLION)
    report_blackjack(MILLION)
    for name in "FrozenLake-v1", "Taxi-v4":
        report_known(name, gym.make(name), EARLY)
    report_blackjack(EARLY)

    heading("On tasks that played no part in choosing them", *columns)
    for name, env in {
        "A 6x6 lake": random_lake(6, 81),
        "A 9x9 lake": random_lake(9, 82, max_episode_steps=300),
        "A 9x9 lake that pays 1,000": random_lake(
            9, 82, max_episode_steps=300, reward_schedule=(1000, 0, 0)
        ),
        "A 25x25 maze": sg.map_env(random_map(25, 83, walls=0.3)),
        "A slippery 20x20 map with holes": sg.map_env(
            random_map(20, 84, holes=0.05), max_episode_steps=500, slip=0.1
        ),
        "The same, with rewards / 1,000": sg.map_env(
            random_map(20, 84, holes=0.05),
            max_episode_steps=500,
            slip=0.1,
            step_reward=-0.001,
            hole_reward=-0.1,
        ),
        "A graph of 500 nodes": sg.graph_env(random_edges(500, 85)),
    }.items():
        report_known(name, env, MILLION)

    heading("Optimal in every state", "Task", "Episodes", "Runs")
    share_optimal("SarsaChain-v0", 500)
    share_optimal("SarsaGrid-v0", 1000)
