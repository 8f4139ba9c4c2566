"""Print the optimal values and policy of a task whose model is known."""

import argparse
from collections.abc import Callable, Iterator

import numpy as np

from sarsa_gym.agent.policy import Policy
from sarsa_gym.agent.settings import Settings
from sarsa_gym.cli import arguments, output
from sarsa_gym.envs.lookup import make_env
from sarsa_gym.experiments.evaluation.exact import ExactEvaluator
from sarsa_gym.mdp.mdp import TabularMDP
from sarsa_gym.mdp.solver import Solution, policy_iteration, solve, value_iteration
from sarsa_gym.spaces.descriptions import describe_env
from sarsa_gym.util import checks
from sarsa_gym.util.wrappers import Env
from sarsa_gym.viz import sketch, text
from sarsa_gym.viz.names import Names

_FOR_ALL = "--json gives them all"
_METHODS: dict[str, tuple[str, Callable[..., Iterator[Solution]]]] = {
    "value-iteration": ("Sweep", value_iteration),
    "policy-iteration": ("Round", policy_iteration),
}
_MOST_STEPS = 12
EXAMPLE = """examples:
  sarsa-gym solve commute.csv --gamma 1
  sarsa-gym solve CliffWalking-v1 --gamma 1 --epsilon 0.1
  sarsa-gym solve maze.txt --method value-iteration --plot sweeps.gif"""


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
    add("--method", metavar="NAME", help=f"show the steps of {' or '.join(_METHODS)}")
    add("--plot", metavar="FILE", help="draw the values; with --method, a .gif shows its steps")


def run(options: argparse.Namespace) -> None:
    """Solve and print."""
    arguments.look_here_for(options.env)
    env = make_env(options.env, **arguments.env_arguments(options))
    evaluator = ExactEvaluator.of(env)
    mdp, filmed = evaluator.mdp, str(options.plot).lower().endswith(".gif") and options.method
    output.check_plot(options.plot, animated=bool(filmed))
    asked = {"gamma": options.gamma, "epsilon": options.epsilon, "horizon": options.horizon}
    unit, steps = _steps(mdp, options) if options.method else ("", {})
    best = steps[max(steps)] if steps else solve(mdp, **asked)
    if options.json:
        shown = {f"{unit.lower()}s": [{"number": n, **vars(s)} for n, s in steps.items()]}
        facts = {"env": options.env, **asked, **vars(best), **output.names(mdp)}
        output.print_json(facts | shown if steps else facts)
    else:
        for number, step in steps.items():
            print(f"{unit} {number:,}:", *_shown(step, evaluator, env), sep="\n", end="\n\n")
        policy, *values = _shown(best, evaluator, env)
        print(f"Optimal policy:\n{policy}{output.terminal_states(mdp)}")
        print(*(f"\nOptimal values:\n{each}\n" for each in values), end="")
        conditions = ", ".join(
            f"{name} {value}" for name, value in asked.items() if value or name == "gamma"
        )
        print(f"\nValue of the start: {best.start_value:.6g} ({conditions})")
    if filmed:
        from sarsa_gym import plots

        steps_again = _METHODS[_method(options)][1](mdp, gamma=options.gamma)
        plots.animate(steps_again, env, path=options.plot, label=unit)
    elif options.plot:
        output.plot_values(options.plot, best, env)


def _method(options: argparse.Namespace) -> str:
    checks.choice("method", name := str(options.method).replace("_", "-"), _METHODS)
    return name


def _steps(mdp: TabularMDP, options: argparse.Namespace) -> tuple[str, dict[int, Solution]]:
    if options.epsilon or options.horizon is not None:
        raise ValueError("--method finds the plain optimum; leave --epsilon and --horizon out")
    unit, method = _METHODS[_method(options)]
    return unit, sketch.thinned(method(mdp, gamma=options.gamma), _MOST_STEPS)


def _shown(best: Solution, evaluator: ExactEvaluator, env: Env) -> list[str]:
    """Return the policy and, unless its table has them, the values."""
    mdp, states = evaluator.mdp, np.flatnonzero(evaluator.counted)
    seen, names = list(map(evaluator.observation, states.tolist())), Names.of(env)
    policy = Policy(describe_env(env), seen, best.policy[states], best.q[states], None, names)
    return [policy.text(_FOR_ALL), *([text.values(mdp, best.v, _FOR_ALL)] if mdp.layout else [])]
