"""Score a saved agent's greedy policy."""

import argparse

from sarsa_gym.algorithms import load
from sarsa_gym.cli import arguments, output
from sarsa_gym.cli.env_spec import EnvSpec
from sarsa_gym.cli.report import Report
from sarsa_gym.envs.pacing import fastest
from sarsa_gym.experiments.evaluation.sampled import auto_steps
from sarsa_gym.runner.budget import Budget

EXAMPLE = """example:
  sarsa-gym train FrozenLake-v1 --save lake.npz
  sarsa-gym evaluate lake.npz --episodes 1000 --seed 1"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the flags."""
    arguments.add_saved_agent(parser)
    arguments.add_report(parser, "--episodes")


def run(options: argparse.Namespace) -> None:
    """Play and report. An agent that knows only a log has just its policy to show."""
    agent = load(options.agent)
    remembered = EnvSpec.remembered_by(agent, options.env)
    output.check_apart([options.agent, options.env or remembered.get("env")], [options.policy])
    has_env = bool(options.env or remembered or not agent.encoder.log_names)
    output.check_policy(options.policy, agent, has_env=has_env)
    report, facts = Report(agent), {}
    if has_env:
        task = EnvSpec.of(options, remembered)
        env = task.make_for(agent)
        auto = options.episodes == "auto"
        episodes, steps = (None, auto_steps(agent, env)) if auto else (options.episodes, None)
        chosen, not_compiled = fastest(env, Budget.checked(episodes, steps, task.max_episode_steps))
        report = Report.of(agent, chosen, task, options.episodes, options.seed)
        facts = {"env": task.env, "path": "plain" if not_compiled else "compiled"}
        env.close()
    if options.policy:
        report.policy.to_csv(options.policy)
    if options.json:
        output.print_json(facts | report.data())
    else:
        print(report.text())
