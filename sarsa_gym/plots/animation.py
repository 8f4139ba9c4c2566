"""A film of a task's values and policy, as they are learned."""

import base64
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from sarsa_gym.agent.agent import Agent
from sarsa_gym.experiments.evaluation.exact import ExactEvaluator
from sarsa_gym.mdp.layouts import GridLayout
from sarsa_gym.plots import heat_map, lattice, network
from sarsa_gym.plots.choosing import suits_graph
from sarsa_gym.plots.reading import Drawable, Kind, Reading, Task, evaluator_of, read, task_of
from sarsa_gym.runner.budget import Budget
from sarsa_gym.util import checks
from sarsa_gym.util.files import PathLike, check_writable, replacing
from sarsa_gym.viz.film import gif
from sarsa_gym.viz.names import Names
from sarsa_gym.viz.sketch import thinned

MAX_FRAMES = 1_000
_QUICKEST_MS, _SLOWEST_MS, _USUAL_LENGTH_MS = 250, 1_000, 6_000


@dataclass(frozen=True, repr=False)
class Animation:
    """A GIF. It plays in a notebook when it is the last thing in a cell."""

    gif: bytes
    captions: tuple[str, ...]  # One for each frame.

    def save(self, path: PathLike) -> None:
        """Write it to a `.gif` file."""
        _check_path(path)
        with replacing(path) as file:
            file.write(self.gif)

    def __repr__(self) -> str:
        return f'<Animation of {len(self.captions)} frames; .save("name.gif") writes it>'

    def _repr_html_(self) -> str:
        data = base64.b64encode(self.gif).decode()
        return f'<img src="data:image/gif;base64,{data}" alt="Values and policy while learning">'


def animate(
    values: Agent | Iterable[Drawable],
    env: Task = None,
    *,
    episodes: int | None = None,
    steps: int | None = None,
    frames: int = 30,
    path: PathLike | None = None,
    kind: Kind = None,
    label: str = "",
    **learning: Any,
) -> Animation:
    """Let an agent learn, exactly as `learn` would, and film its values and greedy policy.

    Args:
        values: An agent, the sweeps of `value_iteration` or the rounds of `policy_iteration` or,
            from a loop of your own, a list of copies of your array.
        env: Any task whose model is known. By default it is the agent's own. If a state has over
            two numbers, as in Blackjack, the film holds the others at their commonest.
        episodes: How long the agent learns.
        steps: The other kind of budget.
        frames: The most pictures to take, up to 1,000, beside the one before learning. A list is
            shown whole.
        path: A `.gif` file to write as well.
        kind: As in `grid`.
        label: What to call each of a list's items, such as "Sweep".
        **learning: More arguments of `learn`, such as `max_episode_steps`.
    """
    if not (evaluator := evaluator_of(env := task_of(values, env))):
        raise ValueError("only a task whose model is known can be filmed; use plots.values")
    shots, is_graph = {}, suits_graph(evaluator.mdp)
    if path is not None:
        _check_path(path)

    def shoot(caption: str, shown: Drawable) -> None:
        reading = read(shown, evaluator, kind)
        shots[caption] = reading if is_graph else replace(reading, q=None)  # That can be large.

    frames = checks.integer("frames", frames, 1, MAX_FRAMES)
    if isinstance(values, Agent):
        _film(values, Budget.checked(episodes, steps, None), frames, shoot, learning)
    elif (
        not isinstance(values, list | tuple | np.ndarray | Iterator)
        or episodes
        or steps
        or learning
    ):
        raise TypeError("animate takes an agent and a budget, or a list of arrays and no budget")
    else:
        if isinstance(values, Iterator):
            numbered = thinned(values, frames)
        else:
            numbered = dict(enumerate(values, 1))
        checks.integer("the number of frames", len(numbered), 1, MAX_FRAMES)
        for number, shown in numbered.items():
            shoot(f"{label} {number:,} of {max(numbered):,}".lstrip(), shown)
    each = min(max(_USUAL_LENGTH_MS // len(shots), _QUICKEST_MS), _SLOWEST_MS)
    animation = Animation(gif(list(_pictures(shots, evaluator, env)), each), tuple(shots))
    if path is not None:
        animation.save(path)
    return animation


def _film(
    agent: Agent, budget: Budget, frames: int, shoot: Callable[..., None], learning: dict[str, Any]
) -> None:
    def picture(*_: object) -> None:
        shoot(f"Step {agent.steps:,}, episode {agent.episodes:,}", agent)

    pace = "callback_steps" if budget.unit == "step" else "callback_every"
    how: Any = {f"{budget.unit}s": budget.total, pace: -(-budget.total // frames)}
    picture()
    agent.learn(callback=picture, **how, **learning)
    picture()  # Unless the last one shows this very moment.


def _pictures(
    shots: dict[str, Reading], evaluator: ExactEvaluator, env: Task
) -> Iterator[Image.Image]:
    mdp, (low, high) = evaluator.mdp, _scale(list(shots.values()))
    is_grid, is_graph = isinstance(mdp.layout, GridLayout), suits_graph(mdp)
    if is_grid or is_graph:
        size = (heat_map if is_grid else network).figure_size(mdp)
    else:
        size, names = lattice.SIZE, Names.of(env)
        lattices = [lattice.of_reading(reading, evaluator, names) for reading in shots.values()]
        actions = {action for each in lattices for action in each.actions or ()}
    canvas = FigureCanvasAgg(figure := Figure(figsize=size, dpi=90, layout="constrained"))
    place = None
    for number, (caption, reading) in enumerate(shots.items(), 1):
        figure.clear()
        ax = figure.add_axes(place) if place else figure.subplots()
        if is_grid:
            heat_map.draw(ax, reading, final=number == len(shots))
        elif is_graph:
            network.draw(ax, reading)
        else:
            lattice.draw_any(replace(lattices[number - 1], other_actions=actions), ax)
        if reading.v is not None and (is_grid or not is_graph) and low < high:
            if coloured := [*ax.images, *ax.collections]:
                coloured[0].set_clim(low, high)
            else:
                ax.set_ylim(low - (high - low) / 20, high + (high - low) / 20)
        ax.set_title("\n".join([caption, *ax.get_title().split("\n")[1:]]))
        canvas.draw()  # type: ignore[no-untyped-call]
        figure.set_layout_engine("none")  # The picture holds still after the first frame.
        place = ax.get_position(original=True).bounds
        pixels = np.asarray(canvas.buffer_rgba())  # type: ignore[no-untyped-call]
        yield Image.fromarray(pixels).convert("RGB").quantize()


def _scale(readings: list[Reading]) -> tuple[float, float]:
    """Return one range of values for all frames."""
    shown = (r.v[r.mdp.live & np.isfinite(r.v)] for r in readings if r.v is not None)
    ends = [end for v in shown if v.size for end in (v.min(), v.max())]
    return min(ends, default=0), max(ends, default=0)


def _check_path(path: PathLike) -> None:
    if Path(path).suffix.lower() != ".gif":
        raise ValueError(f"an animation is a GIF; end {path} in .gif")
    check_writable(path)
