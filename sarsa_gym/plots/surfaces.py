"""Values and policy over two dimensions of float observations."""

import reprlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from sarsa_gym.agent.agent import Agent
from sarsa_gym.algorithms.prediction.agent import PredictingAgent
from sarsa_gym.plots import lattice, style
from sarsa_gym.plots.reading import is_continuous
from sarsa_gym.spaces.codecs import Array, Codec, Integer, Product
from sarsa_gym.spaces.vectors import Vectors
from sarsa_gym.util.arrays import Floats
from sarsa_gym.util.wrappers import Member
from sarsa_gym.viz.names import Names

_MARKS, _PIXELS_PER_MARK = 21, 5  # Along each side.
_WIDEST = 10  # A space's bounds are used if they are at most this many times the agent's range.


def surface(
    values: Agent | Callable[[Member], object],
    dims: Sequence[int] | None = None,
    ax: Axes | None = None,
    *,
    at: Mapping[int, float] | None = None,
    low: ArrayLike | None = None,
    high: ArrayLike | None = None,
) -> Axes:
    """Draw the values as colours, and the greedy actions as marks, over two dimensions.

    Args:
        values: An agent, or a function from an observation to its action or its Q values.
        dims: The dimensions along x and y, by position in the flattened observation. By
            default they are the first two.
        ax: Where to draw.
        at: Values for the other dimensions, as in {2: 0.1}. By default they are midway or,
            in a table, the commonest.
        low: The lowest value of each dimension. By default it is the space's bound or, if that is
            far wider than what the agent has seen, the agent's own range.
        high: The highest.
    """
    if isinstance(values, Agent) and not is_continuous(values):
        return lattice.draw(lattice.lattice_of(values, None, None), ax, dims, at)
    low, high = _ranges(values, low, high)
    across, up = lattice.checked_dims((0, 1) if dims is None else dims, len(low))
    if not (low < high)[[across, up]].all():
        raise ValueError("the ranges are empty; let the agent learn first, or give low and high")
    held = (low + high) / 2
    for dim, value in lattice.checked_at(at, len(low), (across, up)).items():
        held[dim] = value
    side = _MARKS * _PIXELS_PER_MARK
    points, centres = np.tile(held, (side, side, 1)), (np.arange(side) + 0.5) / side
    points[..., across] = low[across] + centres * (high - low)[across]
    points[..., up] = low[up] + centres[:, None] * (high - low)[up]
    answers = _answers(values, points.reshape(side**2, -1))
    answers = answers.reshape(side, side, *answers.shape[1:])

    ax, has_values = style.axes(ax, lattice.SIZE), answers.ndim == 3
    if has_values:
        extent = low[across], high[across], low[up], high[up]
        image = ax.imshow(
            answers.max(axis=2), "Greys_r", alpha=0.6, aspect="auto", origin="lower", extent=extent
        )
        style.colour_bar(ax, image)
    marked = (slice(_PIXELS_PER_MARK // 2, None, _PIXELS_PER_MARK),) * 2
    actions = (answers.argmax(axis=2) if has_values else answers.astype(int))[marked]
    names = Names.of(getattr(values, "env", None)).actions
    named = [names[a] if a < len(names) else f"action {a}" for a in actions.ravel().tolist()]
    x, y = points[marked][..., [across, up]].reshape(-1, 2).T
    if has_policy := not isinstance(values, PredictingAgent):
        lattice.mark(ax, x, y, named, 7, named)
    others = [f"[{d}] = {value:z.3g}" for d, value in enumerate(held) if d not in (across, up)]
    ax.set(
        xlim=(low[across], high[across]),
        ylim=(low[up], high[up]),
        xlabel=f"Observation [{across}]",
        ylabel=f"Observation [{up}]",
        title=style.title(has_values, has_policy)
        + (f"\nat {', '.join(others[:6])}{', ...' * (len(others) > 6)}" if others else ""),
    )
    return ax


def line_of(agent: Agent) -> lattice.Lattice:
    """Return an agent's values along its observation's one float."""
    points = np.linspace(*_ranges(agent, None, None), _MARKS * _PIXELS_PER_MARK)
    q = _answers(agent, points)
    return lattice.Lattice(
        points, q.max(axis=1), q.argmax(axis=1).tolist() if q.shape[1] > 1 else None
    )


def _ranges(values: object, low: ArrayLike | None, high: ArrayLike | None) -> tuple[Floats, Floats]:
    if isinstance(values, Agent):
        points = Vectors(values.encoder.observations.space)
        own = np.array([points.low, points.high])
        with suppress(ValueError):  # Only tiles have ranges.
            # They come from early observations, and later ones go much further.
            sensible = points.high - points.low <= _WIDEST * np.diff(values.ranges, axis=0)
            own = np.where(sensible, own, values.ranges)
        low, high = own[0] if low is None else low, own[1] if high is None else high
        if not np.shape(low) == np.shape(high) == np.shape(own[0]):
            raise ValueError(f"low and high must each have {len(own[0])} numbers")
    elif not callable(values):
        raise TypeError(
            f"surface takes an agent or a function, got {reprlib.repr(values)}; "
            "give anything else to plots.values, with its env"
        )
    low, high = np.asarray(low), np.asarray(high)
    if low.ndim != 1 or low.shape != high.shape or not np.isfinite([low, high]).all():
        raise ValueError("give plots.surface low and high, with a finite number for each dimension")
    ends = np.array([low, high], float)
    return ends[0], ends[1]


def _answers(values: Agent | Callable[[Member], object], points: Floats) -> np.ndarray:
    """Return each point's Q values, or its action."""
    if isinstance(values, Agent):
        codec = values.encoder.observations.codec
        batch = _batch(codec, iter(points.T))
        if isinstance(values, PredictingAgent):
            return np.reshape(values.value(batch), (-1, 1))
        return values.q_values(batch)
    answers = np.array([values(point) for point in points])
    if (
        answers.dtype.kind not in "biuf"
        or answers.ndim > 2
        or (answers.ndim == 1 and (answers % 1).any())
    ):
        raise ValueError(f"the function must give an action or Q values, got {answers[0]!r}")
    return answers


def _batch(codec: Codec, columns: Iterator[Floats]) -> Member:
    """Put flattened observations back into their space's form, with discrete parts rounded."""
    if isinstance(codec, Product):
        parts = [_batch(part, columns) for part in codec.parts]
        return tuple(parts) if codec.names is None else dict(zip(codec.names, parts, strict=True))
    if isinstance(codec, Integer):
        return next(columns).round().clip(codec.start, codec.stop - 1).astype(codec.dtype)
    if not isinstance(codec, Array):
        raise ValueError("a surface cannot be drawn over text; pass a function of the numbers")
    rows = np.column_stack([next(columns) for _ in codec.low])
    rows = rows if codec.dtype.kind == "f" else rows.round().clip(codec.low, codec.high)
    return rows.astype(codec.dtype).reshape(-1, *codec.shape)
