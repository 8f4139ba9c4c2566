"""Print the optimal values and policy of a task whose model is known."""

import argparse

from sarsa_gym.agents.settings import Settings
from sarsa_gym.cli import arguments, output
from sarsa_gym.display import text
from sarsa_gym.envs.lookup import make_env
from sarsa_gym.models.layouts import GridLayout
from sarsa_gym.models.mdp import TabularMDP
from sarsa_gym.solver import solve

EXAMPLE = """example:
  sarsa-gym solve CliffWalking-v1 --gamma 1 --epsilon 0.1"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the flags."""
    arguments.add_env(parser)
    add, value = parser.add_argument, arguments.value
    add("--gamma", type=value, default=Settings.gamma, help="the discount (default: %(default)s)")
    add(
        "--epsilon",
        type=value,
        default=0.0,
        help="find the best epsilon-greedy policy (default: 0)",
    )
    add("--horizon", type=value, metavar="N", help="the steps left (default: no limit)")


def run(options: argparse.Namespace) -> None:
    """Solve and print."""
    arguments.look_here_for(options.env)
    mdp = TabularMDP.from_env(make_env(options.env, **dict(options.env_arg)))
    asked = {"gamma": options.gamma, "epsilon": options.epsilon, "horizon": options.horizon}
    best = solve(mdp, **asked)
    if options.json:
        output.print_json({"env": options.env, **asked, **vars(best), **output.names(mdp)})
        return
    print(
        "Optimal policy:",
        output.policy_text(mdp, best.q, best.policy),
        "",
        "Optimal values:",
        sep="\n",
    )
    print(
        (text.value_grid if isinstance(mdp.layout, GridLayout) else text.value_lines)(mdp, best.v)
    )
    conditions = ", ".join(
        f"{name} {value}" for name, value in asked.items() if value or name == "gamma"
    )
    print(f"\nValue of the start: {best.start_value:.6g} ({conditions})")
