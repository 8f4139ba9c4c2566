"""Play a saved agent's greedy policy in the terminal, or write it to a GIF."""

import argparse
import shutil
import sys
import time
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np

from sarsa_gym.agents.agent import load
from sarsa_gym.cli import arguments, output
from sarsa_gym.cli.recipe import Recipe
from sarsa_gym.core import checks
from sarsa_gym.core.files import check_writable, replacing
from sarsa_gym.evaluation.sampled import evaluate

EXAMPLE = """examples:
  sarsa-gym watch cliff.npz
  sarsa-gym watch maze.npz --gif maze.gif"""
_DEFAULT_CUTOFF = 500
_LONGEST_STILL = 100  # Seconds. A GIF cannot hold one picture for more than 655.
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
        help=f"default: 1, of at most {_DEFAULT_CUTOFF} steps",
    )
    add("--fps", type=value, default=4, help="frames per second (default: 4)")
    add("--gif", metavar="FILE.gif", help="write the frames here")


def run(options: argparse.Namespace) -> None:
    """Play, and show each frame."""
    agent = load(options.agent)
    task = Recipe.of(options, Recipe.remembered_by(agent, options.env))
    fps = checks.number("--fps", options.fps, 1 / _LONGEST_STILL)
    episodes = checks.integer("--episodes", options.episodes)
    if options.gif:
        check_writable(options.gif)
    env = task.make_for(agent)
    mode = "rgb_array" if options.gif else "ansi"
    if (mode in env.metadata.get("render_modes", ()) and not options.json) or options.gif:
        env = task.make(render_mode=mode)
    film = _Film()
    if options.gif:
        env = _Watched(env, lambda frame, _: film.add(frame))
    elif not options.json:
        env = _Watched(env, lambda frame, caption: _show(frame, caption, fps))
    cutoff = _DEFAULT_CUTOFF if task.max_episode_steps is None else task.max_episode_steps
    how: dict[str, Any] = task.playing | {"max_episode_steps": cutoff}
    played = evaluate(agent, env, episodes=episodes, seed=options.seed, **how)
    env.close()
    if options.gif:
        film.save(options.gif, fps)
    results = [
        {"return": total, "length": length, "truncated": cut}
        for total, length, cut in zip(played.returns, played.lengths, played.truncated, strict=True)
    ]
    if options.json:
        output.print_json({"episodes": results, "gif": options.gif})
        return
    for number, result in enumerate(results, 1):
        ending = ", cut off" if result["truncated"] else ""
        print(f"Episode {number}: return {result['return']:g} in {result['length']} steps{ending}")


class _Watched(gym.Wrapper[Any, Any, Any, Any]):
    """Hands `show` a frame and its caption after each reset and step."""

    def __init__(self, env: gym.Env[Any, Any], show: Callable[[Any, str], None]) -> None:
        super().__init__(env)
        self._show, self._episode, self._length, self._total = show, 0, 0, 0.0

    def reset(self, **how: Any) -> Any:
        self._episode, self._length, self._total = self._episode + 1, 0, 0.0
        return self._shown(self.env.reset(**how))

    def step(self, action: Any) -> Any:
        result: Any = self.env.step(action)
        self._length, self._total = self._length + 1, self._total + np.sum(result[1], dtype=float)
        return self._shown(result)

    def _shown(self, result: Any) -> Any:
        frame = self.render() if self.render_mode else f"Observation: {result[0]!r}"
        self._show(frame, f"Episode {self._episode}, step {self._length}, return {self._total:g}")
        return result


class _Film:
    """The pictures of a GIF, each with the number of frames that it lasts."""

    def __init__(self) -> None:
        self._pictures: list[Any] = []
        self._frames: list[int] = []

    def add(self, frame: Any) -> None:
        from PIL import Image

        if frame is None or isinstance(frame, str):
            raise ValueError("this env draws no pictures; watch it without --gif")
        picture = Image.fromarray(frame).convert("P", palette=Image.Palette.ADAPTIVE)
        if self._pictures[-1:] != [picture]:
            self._pictures.append(picture)
            self._frames.append(0)
        self._frames[-1] += 1

    def save(self, path: str, fps: float) -> None:
        first, *rest = self._pictures
        times = [1000 * min(frames / fps, _LONGEST_STILL) for frames in self._frames]
        with replacing(path) as file:
            first.save(file, "GIF", save_all=True, append_images=rest, duration=times, loop=0)


def _show(frame: str, caption: str, fps: float) -> None:
    lines = frame.rstrip("\n").split("\n")
    live = sys.stdout.isatty()
    if live:  # Keep the agent on the screen.
        room = max(1, shutil.get_terminal_size().lines - 3)
        here = next((number for number, line in enumerate(lines) if "@" in line), 0)
        lines = lines[max(0, min(here - room // 2, len(lines) - room)) :][:room]
    print(_CLEAR_SCREEN * live + "\n".join(lines), caption, "", sep="\n", flush=True)
    time.sleep(live / fps)
