"""Reading a model that is given as matrices."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from sarsa_gym.util.arrays import Bools

if TYPE_CHECKING:
    from scipy.sparse import csr_array, sparray, spmatrix

Matrices: TypeAlias = "ArrayLike | sparray | spmatrix | Sequence[ArrayLike | sparray | spmatrix]"


def read(
    transitions: Matrices,
    rewards: Matrices,
    start: ArrayLike,
    terminal: Iterable[int],
    masks: ArrayLike | None,
    tolerance: float,
    actions_first: bool,
) -> dict[str, Any]:
    """Return TabularMDP's arguments. Rows that sum to 1 within `tolerance` are made exact."""
    from scipy import sparse

    (chances, shape), (pay, pay_shape) = _rows(transitions), _rows(rewards)
    if sparse.issparse(chances) and not actions_first:
        raise ValueError("for a sparse matrix for each action, pass actions_first=True")
    if len(shape) != 3 or shape[actions_first] != shape[2] or 0 in shape:
        swapped = len(shape) == 3 and shape[not actions_first] == shape[2]
        raise ValueError(
            f"transitions must have shape {'(A, S, S)' if actions_first else '(S, A, S)'}, got "
            f"{shape}" + f"; for that order, pass actions_first={not actions_first}" * swapped
        )
    n_states, n_actions = pairs = shape[2], shape[not actions_first]
    if pay_shape not in (shape, pairs, pairs[:1]):
        raise ValueError(
            f"rewards must have shape {pairs[:1]}, {pairs} or {shape}, got {pay_shape}"
        )
    if np.shape(start) != (n_states,):
        raise ValueError(f"start must hold {n_states} probabilities, got {np.shape(start)}")
    ends = _terminal_flags(terminal, n_states)
    # Terminal states take the rows of an identity matrix, put under the others.
    chances = sparse.vstack([sparse.csr_array(chances), sparse.eye_array(n_states)], "csr")
    chances.eliminate_zeros()
    rows = np.arange(n_states * n_actions).reshape(pairs, order="F" if actions_first else "C")
    acts = np.tile(np.arange(n_actions), (n_states, 1))
    if masks is not None and np.shape(masks) == pairs:
        legal = np.asarray(masks, bool)
        acts = np.where(legal | (np.diff(chances.indptr)[rows] > 0), acts, legal.argmax(1)[:, None])
    rows = np.take_along_axis(rows, acts, axis=1)
    picked = chances[
        np.where(ends[:, None], rows.size + np.arange(n_states)[:, None], rows).ravel()
    ]
    pair, next_states = np.repeat(np.arange(rows.size), np.diff(picked.indptr)), picked.indices
    states, totals = pair // n_actions, picked.sum(axis=1)[pair]
    if len(pay_shape) == 3:
        paid = pay[rows.flat[pair], next_states]
    else:
        paid = pay[states, acts.flat[pair]] if len(pay_shape) == 2 else pay[states]
    return {
        "n_actions": n_actions,
        "offsets": picked.indptr,
        "probabilities": picked.data / np.where(abs(totals - 1) <= tolerance, totals, 1),
        "next_states": next_states,
        "rewards": np.where(ends[states], 0.0, paid),
        "terminated": ends[next_states],
        "start": np.asarray(start, np.float64),
        "masks": None if masks is None else np.asarray(masks),
    }


def _rows(given: Matrices) -> tuple["np.ndarray | csr_array", tuple[int, ...]]:
    """Return an array and its shape, with a stack of matrices as one tall matrix."""
    from scipy import sparse

    if isinstance(given, np.ndarray) and given.dtype == object:
        given = list(given)
    if isinstance(given, list | tuple) and any(map(sparse.issparse, given)):
        parts = [sparse.csr_array(part, dtype=np.float64) for part in given]
        if len(shapes := {part.shape for part in parts}) > 1:
            raise ValueError(f"the matrices must all have one shape, got {sorted(shapes)}")
        return sparse.vstack(parts, "csr"), (len(parts), *parts[0].shape)
    array = np.asarray(
        sparse.coo_array(given).toarray() if sparse.issparse(given) else given, np.float64
    )
    return (np.concatenate(array) if array.ndim == 3 and array.size else array), array.shape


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
