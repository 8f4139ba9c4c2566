"""Score a saved agent's greedy policy."""

import argparse

from sarsa_gym.agents.agent import load
from sarsa_gym.cli import arguments, output
from sarsa_gym.cli.recipe import Recipe
from sarsa_gym.cli.report import Report
from sarsa_gym.envs.pacing import fastest
from sarsa_gym.evaluation.sampled import evaluate
from sarsa_gym.running.budget import Budget

EXAMPLE = """example:
  sarsa-gym evaluate cliff.npz --episodes 1000 --seed 1"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the flags."""
    arguments.add_saved_agent(parser)
    parser.add_argument(
        "--episodes", type=arguments.value, default=100, metavar="N", help="default: 100"
    )


def run(options: argparse.Namespace) -> None:
    """Play and report."""
    agent = load(options.agent)
    task = Recipe.of(options, Recipe.remembered_by(agent, options.env))
    env = task.make_for(agent)
    budget = Budget.checked(options.episodes, None, task.max_episode_steps)
    chosen, not_compiled = fastest(env, budget)
    played = evaluate(agent, chosen, episodes=budget.episodes, seed=options.seed, **task.playing)
    report = Report.of(agent, chosen, played, task.max_episode_steps)
    if options.json:
        output.print_json(
            {"env": task.env, "path": "plain" if not_compiled else "compiled", **report.data()}
        )
    else:
        print(report.text())
    env.close()
