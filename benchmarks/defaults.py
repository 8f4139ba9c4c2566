"""How well the default settings learn: the tables of docs/learning.md."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

import gymnasium as gym
import measure
import numpy as np
from door_key import DoorKey
from measure import heading, row
from tasks import TASKS
from trials import DRAWS, SEEDS, Trial, drawn, shortfalls, train, trial
from unseen_tasks import UNSEEN
from wide_tasks import WIDE

import sarsa_gym as sg
from sarsa_gym.experiments.evaluation.exact import ExactEvaluator

BUDGETS, PLANNER_BUDGETS = (100_000, 1_000_000), (10_000, 30_000, 100_000)
figure = partial(measure.figure, digits=4)
EPSILON_GREEDY = partial(sg.Sarsa, epsilon=sg.Inverse(0.3, 250, 0.5, per="visit"))
AGENTS: dict[str, Callable[..., sg.Agent]] = {
    "`ExpectedSarsa`": sg.ExpectedSarsa,
    "`QLearning`": sg.QLearning,
    "`QLambda`": sg.QLambda,
    "`QLearning`, `planning_steps=2`": partial(sg.QLearning, planning_steps=2),
    "`DoubleQLearning`": sg.DoubleQLearning,
    "`SarsaLambda`": sg.SarsaLambda,
    "`Sarsa`, `n_steps=4`": partial(sg.Sarsa, n_steps=4),
    "`MonteCarlo`": sg.MonteCarlo,
    "`Sarsa`, ε-greedy": EPSILON_GREEDY,
}


def marked(task: Trial, value: float) -> str:
    """Return a figure, with a star if it leaves the task unsolved."""
    return figure(value) + ("" if task.solved_by(value) else "\\*")


def late_return(history: sg.History) -> float:
    """Return the mean return in the last fifth of the steps, less the episode that was cut off."""
    late = history.lengths.cumsum() > 0.8 * history.lengths.sum()
    return float(history.returns[late][:-1].mean())


def late_share(history: sg.History) -> float:
    """Return the share of the last fifth's steps that explored."""
    late = history.lengths.cumsum() > 0.8 * history.lengths.sum()
    return float(np.sum(history.exploring_steps, where=late) / history.lengths[late].sum())


def drawn_at_random() -> None:
    budgets = 10_000, *BUDGETS
    heading("Drawn tasks", "Agent", *(f"{n:,} steps" for n in budgets), "Lose over half")
    for label, make, most in (
        ("`Sarsa`", sg.Sarsa, 3),
        ("`Planner`", sg.Planner, 2),
    ):
        lost = shortfalls(make, budgets[:most], map(drawn, DRAWS))
        cells = [f"{share:.1%}" for share in (lost <= 0.05).mean(axis=0)]
        row(label, *cells, *[""] * (3 - most), f"{np.mean(lost[:, -1] > 0.5):.1%}")


def side_by_side(title: str, tasks: Mapping[str, Callable[[], Trial]], seeds: range) -> None:
    """The cost of exploring is taken from one call of `learn`, as a user would make it."""
    agents = (sg.Sarsa, BUDGETS), (sg.Planner, PLANNER_BUDGETS)
    columns = [
        column
        for cls, budgets in agents
        for column in (
            f"`{cls.__name__}`, {budgets[0]:,}",
            *(f"{n:,}" for n in budgets[1:]),
            "Late",
        )
    ]
    heading(title, "Task", "Optimum", *columns)
    solved, shares = np.zeros(7, int), []
    for name, make in tasks.items():
        task, values = make(), []
        for cls, budgets in agents:
            whole = [train(cls(task.env, seed=seed), budgets[-1]) for seed in seeds]
            values += [*np.median(task.returns(cls, budgets[:-1], seeds), axis=0)]
            values += [np.median([task.score(agent) for agent in whole])]
            values += [np.median([late_return(agent.history) for agent in whole])]
            shares += [np.median([late_share(agent.history) for agent in whole])]
        solved += task.solved_by(np.array(values))
        row(name, figure(task.optimum), *(marked(task, value) for value in values))
    row("Solved", "", *solved)
    most = np.reshape(shares, (-1, 2)).max(axis=0)
    print(f"\nAt most {most[0]:.1%} of Sarsa's late steps explore, and {most[1]:.1%} of Planner's.")


def each_agent() -> None:
    heading("Tasks solved", "Agent", "100,000 steps", "1,000,000 steps", "Single runs")
    for label, make in AGENTS.items():
        results = [(trial(name), trial(name).returns(make, BUDGETS, SEEDS[:3])) for name in TASKS]
        solved = sum(task.solved_by(np.median(runs, axis=0)) for task, runs in results)
        single = np.mean([task.solved_by(runs[:, -1]) for task, runs in results])
        row(label, *solved, f"{single:.0%}")


def cards_and_door() -> None:
    heading("Blackjack and MiniGrid", "Task", "Budget", "Median", "Worst seed")
    cards, room = gym.make("Blackjack-v1"), DoorKey()
    judge = ExactEvaluator.of(cards)
    model = Trial.of(judge.mdp, None)
    for name, cls, env, score, unit, amount in (
        ("Blackjack-v1", sg.Sarsa, cards, judge.exact_return, "episodes", 10_000),
        ("The same, by `Planner`", sg.Planner, cards, judge.exact_return, "episodes", 10_000),
        ("Its exact model", sg.Sarsa, model.env, model.score, "steps", 1_000_000),
        ("DoorKey-5x5", sg.Sarsa, room, room.score, "steps", 500_000),
    ):
        returns = []
        for seed in SEEDS:
            agent = cls(env, seed=seed)
            agent.learn(**{unit: amount})
            returns.append(score(agent))
        row(name, f"{amount:,} {unit}", figure(np.median(returns)), figure(min(returns)))


def optimal_everywhere(runs: int = 200) -> None:
    heading("Optimal in every state", "Task", "Episodes", "Runs")
    for env_id, episodes in ("SarsaChain-v0", 500), ("SarsaGrid-v0", 1000):
        env = sg.compile(gym.make(env_id))
        judge, best, optimal = ExactEvaluator.of(env), sg.solve(env.mdp, gamma=0.99), 0
        for seed in range(runs):
            agent = sg.Sarsa(env, seed=seed)
            agent.learn(episodes=episodes)
            chosen = best.q[np.arange(len(best.v)), judge.policy(agent)]
            optimal += (chosen >= best.v - 1e-9).all()
        row(env_id, f"{episodes:,}", f"{optimal / runs:.1%} of {runs:,}")


def constants_added() -> None:
    constants = -10_000, -100, -1, 100, 10_000
    heading("A constant added to every reward", "Task", "Optimum", *map(figure, constants))
    for name in "river 12", "garnet 200", "inventory", "six arms":
        task, cells = trial(name), []
        mdp, limit = task.judge.mdp, task.judge.horizon
        for constant in constants:
            env = Trial.of(replace(mdp, rewards=mdp.rewards + constant), limit).env
            returns = Trial(env, task.judge).returns(sg.Sarsa, BUDGETS[1:])
            cells.append(marked(task, np.median(returns)))
        row(name, figure(task.optimum), *cells)


def reward_rates() -> None:
    constants = -10_000, 0, 10_000
    heading("`DifferentialSarsa`", "Task", "Optimum", *map(figure, constants))
    queue = sg.TabularMDP.from_env(gym.make("SarsaQueue-v0"))
    for name, mdp in ("SarsaQueue-v0", queue), ("inventory", trial("inventory").judge.mdp):
        cells = []
        for constant in constants:
            env = sg.compile(sg.TabularEnv(replace(mdp, rewards=mdp.rewards + constant)))
            agents = (train(sg.DifferentialSarsa(env, seed=seed), 10**6) for seed in SEEDS)
            rates = [sg.policy_rate(mdp, agent.q.argmax(axis=1)).reward_rate for agent in agents]
            cells.append(f"{figure(np.median(rates))} ({figure(min(rates))})")
        row(name, figure(sg.solve_rate(mdp).reward_rate), *cells)


def main() -> None:
    drawn_at_random()
    side_by_side("The 22 tasks", {name: partial(trial, name) for name in TASKS}, SEEDS)
    side_by_side("Other tasks", UNSEEN | WIDE, SEEDS[:3])
    each_agent()
    cards_and_door()
    optimal_everywhere()
    constants_added()
    reward_rates()
