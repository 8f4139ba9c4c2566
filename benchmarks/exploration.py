"""What each mechanism and constant of the default explorers is worth: docs/exploration.md."""

from dataclasses import replace
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
from defaults import figure, late_return
from measure import Make, changed, heading, row
from tasks import TASKS
from trials import DRAWS, SEEDS, Trial, drawn, padded, shortfalls, train, trial
from wide_tasks import WIDE

import sarsa_gym as sg
from sarsa_gym.experiments.evaluation.exact import ExactEvaluator

sarsa, planner = (partial(changed, cls, "explorer") for cls in (sg.Sarsa, sg.Planner))


def without_restarts(env: Any, seed: int) -> sg.Agent:
    """An episode's end leads to a state that is never visited, and not to the next start."""
    agent = sarsa(coverage__ended_lane=1, coverage__steps=1)(env, seed=seed)
    agent.explorer.coverage.start[0] = len(agent.q) - 1
    return agent


def with_alpha(alpha: sg.Inverse) -> Make:
    aids = {"averages": True, "replays": True, "guesses": True}
    return changed(partial(sg.Sarsa, alpha=alpha), "explorer", **aids)


SARSA: dict[str, Make] = {
    "The default": sg.Sarsa,
    "No covering": sarsa(coverage__share=0.0, coverage__covering=False),
    "Covering by random actions": sarsa(best_cost=0.0, worst_cost=0.0),
    "An end does not lead to a start": without_restarts,
    "Whole steps of U, for ½": sarsa(coverage__step_size=1.0),
    "A share of 0.5, for 0.9": sarsa(coverage__share=0.5),
    "10 steps a pair, for 60": sarsa(coverage__per_pair_tried=10.0),
    "10√t, for 50√t": sarsa(coverage__per_root_step=10.0),
    "Stretches of 10 + √t, for 1,000 + √t": sarsa(coverage__longest=10),
    "Every action costs 1": sarsa(worst_cost=1.0),
    "The worst costs 20, for 3": sarsa(worst_cost=20.0),
    "No mean rewards": sarsa(averages=False),
    "No replay": sarsa(replays=False),
    "No first guess": sarsa(guesses=False),
    "alpha counts reversals, and not noise": with_alpha(sg.Inverse(1, 4, 0.75, per="reversal")),
    "1 in alpha, for 1.5": with_alpha(sg.Inverse(1, 1, per="noise")),
    "5 in alpha, for 1.5": with_alpha(sg.Inverse(1, 5, per="noise")),
}
PLANNER: dict[str, Make] = {
    "The default": sg.Planner,
    "No covering": planner(coverage__share=0.0),
    "A share of 0.3, for 0.03": planner(coverage__share=0.3),
    "k = 0": planner(prior_scale=0.0),
    "0.2 in k, for 0.04": planner(prior_scale=0.2),
    "1 in H, for 3": planner(reward_factor=1.0),
    "No cost in H": planner(cost_factor=0.0),
}


def ablate(title: str, makers: dict[str, Make], steps: int) -> None:
    columns = "Drawn tasks", "Runs of the 22", "Late, within 20%"
    heading(f"{title} at {steps:,} steps", title, *columns)
    for label, make in makers.items():
        spare, solved, late = make is without_restarts, [], []
        lost = shortfalls(make, [steps], [drawn(seed, spare) for seed in DRAWS[:200]])
        for name, task in TASKS.items():
            judge = Trial.of_task(padded(task())) if spare else trial(name)
            for seed in SEEDS[:3]:
                agent = train(make(judge.env, seed=seed), steps)
                solved.append(judge.solved_by(judge.score(agent)))
                late.append(late_return(agent.history) >= judge.optimum - 0.2 * abs(judge.optimum))
        row(label, f"{np.mean(lost <= 0.05):.1%}", f"{np.mean(solved):.0%}", f"{np.mean(late):.0%}")


def cases() -> None:
    """Some parts matter only on one kind of task, or at one budget."""
    lake, maze, garnet = map(trial, ("lake 16", "maze 30, costs and slip", "garnet 200"))
    mdp, firm = garnet.judge.mdp, trial("lake 8, firm")
    shifted = Trial(Trial.of(replace(mdp, rewards=mdp.rewards - 1e4), 100).env, garnet.judge)
    cards = Trial.of(ExactEvaluator.of(gym.make("Blackjack-v1")).mdp, None)
    undiscounted = partial(sg.Sarsa, gamma=1)
    wide = WIDE["bandits, 200 of 200 arms"]()
    makers = SARSA | {"No hurry": changed(undiscounted, "explorer", hurries=False)}
    heading("Single cases", "Change", "Task", "Steps", "Default", "Changed")
    for label, name, task, steps in (
        ("Whole steps of U, for ½", "lake 16", lake, 300_000),
        ("Whole steps of U, for ½", "maze 30, costs and slip", maze, 300_000),
        ("No first guess", "garnet 200, less 10,000", shifted, 10**6),
        ("5 in alpha, for 1.5", "Blackjack", cards, 15_000),
        ("Every action costs 1", "bandits, 200 of 200 arms", wide, 10**6),
        ("No mean rewards", "bandits, 200 of 200 arms", wide, 10**6),
        ("No hurry", "lake 8, firm, gamma 1", firm, 100_000),
    ):
        usual = undiscounted if task is firm else sg.Sarsa
        means = (task.returns(make, [steps]).mean() for make in (usual, makers[label]))
        row(label, name, f"{steps:,}", *map(figure, means))
    short = "Stretches of 10 + √t, for 1,000 + √t"
    endless = planner(prior_steps=np.inf)
    for label, name, what, measure, steps, *pair in (
        ("k never ends", "taxi, rainy", "late return", late_return, 100_000, sg.Planner, endless),
        (short, "taxi", "greedy episodes", greedy_episodes, 10_000, sg.Sarsa, SARSA[short]),
    ):  # fmt: skip
        runs = ([train(make(trial(name).env, seed=s), steps) for s in SEEDS] for make in pair)
        means = (np.mean([measure(agent.history) for agent in agents]) for agents in runs)
        row(label, f"{name}: {what}", f"{steps:,}", *map(figure, means))


def greedy_episodes(history: sg.History) -> int:
    return int((~history.exploring).sum())


def main() -> None:
    ablate("`Sarsa`", SARSA, 100_000)
    ablate("`Planner`", PLANNER, 10_000)
    cases()
