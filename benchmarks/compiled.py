"""Speed of one compiled run on one core."""

import statistics

import gymnasium as gym
from measure import (
    CONSTANT,
    RATE_COLUMNS,
    TASKS,
    c_job,
    heading,
    learn_job,
    random_edges,
    random_lake,
    random_map,
    report,
    row,
)

import sarsa_gym as sg

STEPS = 10_000_000


def main() -> None:
    heading("Compiled, on one core", *RATE_COLUMNS)
    ids = (*TASKS, "FrozenLake8x8-v1", "CliffWalkingSlippery-v1", "SarsaGrid-v0", "SarsaWindy-v0")
    envs = {name: gym.make(name) for name in ids} | {
        "Taxi-v4, rainy": gym.make("Taxi-v4", is_rainy=True),
        "A generated 20x20 lake": random_lake(20, 71),
        "A generated 40x40 map": sg.map_env(random_map(40, 72), slip=0.2),
        "A generated graph of 5,000 nodes": sg.graph_env(random_edges(5000, 73)),
    }
    ratios = [
        report(name, learn_job(sg.compile(env), STEPS, **CONSTANT), c_job(env, STEPS), "C")
        for name, env in envs.items()
    ]
    row("Geometric mean of the above", "", f"{statistics.geometric_mean(ratios):.2f} x C")
    huge = sg.map_env(random_map(1000, 74), max_episode_steps=10**6)
    report(
        "A million-state map",
        learn_job(sg.compile(huge), 3 * STEPS, **CONSTANT),
        c_job(huge, 3 * STEPS),
        "C",
    )

    heading("Compiled features", *RATE_COLUMNS)
    for name in TASKS:
        env = sg.compile(envs[name])
        base = learn_job(env, STEPS, **CONSTANT)
        agent = sg.Sarsa(env, seed=0, **CONSTANT)
        episodes = len(agent.learn(steps=STEPS))
        jobs = {
            "defaults": learn_job(env, STEPS),
            "Expected SARSA": learn_job(env, STEPS, sg.ExpectedSarsa, **CONSTANT),
            "Q-learning": learn_job(env, STEPS, sg.QLearning, **CONSTANT),
            "`evaluate`": lambda a=agent, n=episodes // 4: sg.evaluate(
                a, a.env, episodes=n, max_episode_steps=200
            ).lengths.sum(),
        }
        if env.mdp.masks is not None:
            jobs["masks"] = learn_job(env, STEPS, **CONSTANT | {"use_action_mask": True})
        for feature, job in jobs.items():
            report(f"{name}, {feature}", job, base, "one-step SARSA", 3)
    for size in 100, 1000:
        env = sg.compile(sg.map_env(random_map(size, 75)))
        base = learn_job(env, STEPS // 2, **CONSTANT)
        for name, cls, more in (
            ("8-step SARSA", sg.Sarsa, {"n_steps": 8}),
            ("Lambda 0.9", sg.SarsaLambda, {}),
        ):
            job = learn_job(env, STEPS // 2, cls, **CONSTANT, **more)
            report(f"{name}, {size**2:,} states", job, base, "one-step SARSA", 3)
