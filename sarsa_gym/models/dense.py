"""Reading a model that is given as dense arrays."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sarsa_gym.core.protocol import Bools


def read(
    transitions: ArrayLike,
    rewards: ArrayLike,
    start: ArrayLike,
    terminal: Iterable[int],
    masks: ArrayLike | None,
    tolerance: float,
) -> dict[str, Any]:
    """Return TabularMDP's arguments. Rows that sum to 1 within `tolerance` are made exact."""
    chances, pay = np.array(transitions, np.float64), np.asarray(rewards, np.float64)
    if chances.ndim != 3 or chances.shape[0] != chances.shape[2] or not chances.size:
        raise ValueError(f"transitions must have shape (S, A, S), got {chances.shape}")
    n_states, n_actions, _ = chances.shape
    if pay.shape not in (chances.shape, chances.shape[:2]):
        raise ValueError(
            f"rewards must have shape {chances.shape[:2]} or {chances.shape}, got {pay.shape}"
        )
    if np.shape(start) != (n_states,):
        raise ValueError(f"start must hold {n_states} probabilities, got {np.shape(start)}")
    ends = _terminal_flags(terminal, n_states)
    pay = np.broadcast_to(pay.reshape(n_states, n_actions, -1), chances.shape)
    chances[ends] = 0.0
    chances[ends, :, ends] = 1.0
    source = np.tile(np.arange(n_actions), (n_states, 1))
    if masks is not None and np.shape(masks) == source.shape:
        legal = np.asarray(masks, bool)
        source = np.where(legal | chances.any(axis=2), source, legal.argmax(axis=1)[:, None])
        chances = np.take_along_axis(chances, source[:, :, None], axis=1)
    totals = chances.sum(axis=2, keepdims=True)
    np.divide(chances, totals, out=chances, where=abs(totals - 1) <= tolerance)
    kept = (chances != 0) | (~np.isfinite(pay) & ~ends[:, None, None])
    states, actions, next_states = np.nonzero(kept)
    return {
        "n_actions": n_actions,
        "offsets": np.concatenate([[0], kept.sum(axis=2).cumsum()]),
        "probabilities": chances[kept],
        "next_states": next_states,
        "rewards": np.where(ends[states], 0.0, pay[states, source[states, actions], next_states]),
        "terminated": ends[next_states],
        "start": np.asarray(start, np.float64),
        "masks": None if masks is None else np.asarray(masks),
    }


def _terminal_flags(terminal: Iterable[int], n_states: int) -> Bools:
    flags = np.zeros(n_states, bool)
    for state in terminal:
        if (
            not isinstance(state, int | np.integer)
            or isinstance(state, bool)
            or not 0 <= state < n_states
        ):
            raise ValueError(f"terminal must list states from 0 to {n_states - 1}, got {state!r}")
        flags[state] = True
    return flags
