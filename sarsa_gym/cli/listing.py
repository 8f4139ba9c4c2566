"""Show the tasks that are ready to use."""

import argparse

import gymnasium as gym

from sarsa_gym.cli import output

EXAMPLE = """example:
  sarsa-gym list"""
_ABOUT = {
    "SarsaChain": "five nodes, with action masks",
    "SarsaGrid": "4x4 grid (size, terminal_reward)",
    "SarsaWindy": "windy gridworld (king_moves, stochastic_wind)",
    "FrozenLake": "slippery 4x4 lake (desc, is_slippery)",
    "FrozenLake8x8": "slippery 8x8 lake",
    "CliffWalking": "a path along a cliff",
    "CliffWalkingSlippery": "the cliff, with slips",
    "Taxi": "500 states, with action masks (is_rainy)",
    "Blackjack": "tuple observations; no model, so not compiled or solved",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """There are no flags of its own."""


def run(options: argparse.Namespace) -> None:
    """Print the ids that this Gymnasium has."""
    specs = {spec.name: spec for spec in gym.registry.values() if spec.namespace is None}
    tasks = [
        {"id": specs[name].id, "time_limit": specs[name].max_episode_steps, "about": about}
        for name, about in _ABOUT.items()
        if name in specs
    ]
    if options.json:
        output.print_json({"tasks": tasks})
        return
    print(f"{'Id':<25}{'Time limit':<12}About (env arguments)")
    for task in tasks:
        print(f"{task['id']:<25}{task['time_limit'] or 'none':<12}{task['about']}")
    print(
        "\nAny other discrete env works too, by id or as module:id, and so does a "
        "map (.txt) or an edge list (.csv)."
    )
