"""Play a saved agent's greedy policy in the terminal, or write it to a GIF."""

import argparse
import shutil
import sys
import time
from collections.abc import Iterator
from typing import Any

import gymnasium as gym

from sarsa_gym.agents.agent import Agent, load
from sarsa_gym.cli import arguments, output
from sarsa_gym.cli.task import Task
from sarsa_gym.core import checks
from sarsa_gym.core.files import check_writable, replacing

EXAMPLE = """examples:
  sarsa-gym watch cliff.npz
  sarsa-gym watch maze.npz --gif maze.gif"""
DEFAULT_CUTOFF = 500
_CLEAR_SCREEN = "\x1b[H\x1b[2J"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the flags."""
    arguments.add_saved_agent(parser)
    add, value = parser.add_argument, arguments.value
    add(
        "--episodes",
        type=value,
        default=1,
        metavar="N",
        help=f"default: 1, of at most {DEFAULT_CUTOFF} steps",
    )
    add("--fps", type=value, default=4, help="frames per second (default: 4)")
    add("--gif", metavar="FILE.gif", help="write the frames here")


def run(options: argparse.Namespace) -> None:
    """Play, and show each frame."""
    agent = load(options.agent)
    task = Task.of(options, Task.remembered_by(agent, options.env))
    fps, episodes = (
        checks.number("--fps", options.fps, 0.01),
        checks.integer("--episodes", options.episodes),
    )
    if options.gif:
        check_writable(options.gif)
    env = task.make_for(agent)
    mode = "rgb_array" if options.gif else "ansi"
    if (mode in env.metadata.get("render_modes", ()) and not options.json) or options.gif:
        env = task.make(render_mode=mode)
    results: list[dict[str, Any]] = []
    frames = _play(agent, env, task, episodes, checks.seed(options.seed), results)
    if options.gif:
        _write_gif(options.gif, (frame for frame, _ in frames), fps)
    else:
        for frame, caption in frames:
            if not options.json:
                _show(frame.rstrip("\n").split("\n"), caption, fps)
    env.close()
    if options.json:
        output.print_json({"episodes": results, "gif": options.gif})
        return
    for number, result in enumerate(results, 1):
        ending = ", cut off" if result["truncated"] else ""
        print(f"Episode {number}: return {result['return']:g} in {result['length']} steps{ending}")


def _play(
    agent: Agent,
    env: gym.Env[Any, Any],
    task: Task,
    episodes: int,
    seed: int,
    results: list[dict[str, Any]],
) -> Iterator[tuple[Any, str]]:
    """Yield each frame with a caption, and add each episode to `results`."""
    cutoff = checks.integer("max_episode_steps", task.max_episode_steps or DEFAULT_CUTOFF)
    for episode in range(episodes):
        observation, info = env.reset(seed=None if episode else seed, options=task.reset_options)
        total, length, terminated, truncated = 0.0, 0, False, False
        while True:
            frame = env.render() if env.render_mode else f"Observation: {observation!r}"
            yield frame, f"Episode {episode + 1}, step {length}, return {total:g}"
            if terminated or truncated or length == cutoff:
                break
            action, _ = agent.predict(observation, action_masks=info.get("action_mask"))
            observation, reward, terminated, truncated, info = env.step(action)
            total, length = total + float(reward), length + 1
        results.append({"return": total, "length": length, "truncated": not terminated})


def _show(lines: list[str], caption: str, fps: float) -> None:
    live = sys.stdout.isatty()
    if live:  # Keep the agent on the screen.
        room = max(1, shutil.get_terminal_size().lines - 3)
        here = next((number for number, line in enumerate(lines) if "@" in line), 0)
        lines = lines[max(0, min(here - room // 2, len(lines) - room)) :][:room]
    print(_CLEAR_SCREEN * live + "\n".join(lines), caption, "", sep="\n", flush=True)
    time.sleep(live / fps)


def _write_gif(path: str, frames: Iterator[Any], fps: float) -> None:
    from PIL import Image

    def image(frame: Any) -> Image.Image:
        if frame is None or isinstance(frame, str):
            raise ValueError("this env draws no pictures; watch it without --gif")
        return Image.fromarray(frame)

    images = map(image, frames)
    with replacing(path) as file:
        next(images).save(
            file, "GIF", save_all=True, append_images=images, duration=1000 / fps, loop=0
        )
