"""Optimal values, by modified policy iteration."""

import functools

import numpy as np

from sarsa_gym.mdp.solver import chains
from sarsa_gym.mdp.solver.equations import REMEDY
from sarsa_gym.mdp.solver.model import SparseModel
from sarsa_gym.util.arrays import Bools, Floats, Ints

_TOLERANCE = 1e-12  # A smaller gain, relative to the values, is rounding.
_FIRST_SWEEPS, _FINE_EVALUATIONS, _MAX_EVALUATIONS = 50, 12, 200


def optimise(model: SparseModel, gamma: float) -> tuple[Floats, Ints]:
    """Return the optimal values, and a policy that attains them."""
    if not model.moves.nnz:  # Every step ends the episode, as in a bandit.
        q = model.backup(np.zeros(len(model.legal)), gamma)
        return q.max(axis=1), q.argmax(axis=1)
    if gamma < 1:
        # A few sweeps save the exact evaluation of several poor policies.
        policy, guess = first_policy(model), np.zeros(len(model.legal))
        for _ in range(_FIRST_SWEEPS):
            q = model.backup(guess, gamma)
            guess = best_of(q)
        switch(policy, q, guess, abs(guess))
        return _improve(model, gamma, policy, guess)
    policy, safe, dead_ends = finite_policy(model)
    v, policy = _improve(model.settled_at(dead_ends, safe), 1.0, policy)
    v[dead_ends] = -np.inf
    best = safe & np.isclose(model.backup(v, 1.0), v[:, None], rtol=100 * _TOLERANCE, atol=0)
    _check_cancelling(model, v, best)
    return v, _arriving(model, policy, best)


def finite_policy(model: SparseModel) -> tuple[Ints, Bools, Bools]:
    """Return a policy that ends, or idles at no cost, which gives it a finite value at gamma = 1.

    With it come the pairs that keep that possible, and the states from which it is not.
    """
    idle = model.keep_inside(model.legal & (model.rewards == 0).reshape(model.legal.shape))
    policy, safe = model.sure_paths_to(model.ends | idle.ravel(), model.legal)
    dead_ends = policy < 0
    _check_dead_ends(model, dead_ends)
    policy = np.where(idle.any(axis=1), idle.argmax(axis=1), policy)
    policy[dead_ends] = model.legal.argmax(axis=1)[dead_ends]
    return policy, safe, dead_ends


def best_of(q: Floats) -> Floats:
    """Return each row's largest value."""
    # With few actions, this is several times faster than q.max(axis=1).
    return functools.reduce(np.maximum, q.T) if q.shape[1] <= 16 else np.asarray(q.max(axis=1))


def first_policy(model: SparseModel) -> Ints:
    """Return a policy that heads for the nearest end."""
    policy = model.paths_to(model.ends, model.legal)
    return np.where(policy < 0, model.legal.argmax(axis=1), policy)


def switch(policy: Ints, q: Floats, best: Floats, scale: Floats | float) -> tuple[Floats, bool]:
    """Change an action only for a real gain, so that a tie never turns a path into a loop.

    Returns the policy's values, and whether it changed.
    """
    values = q.ravel()[np.arange(0, q.size, q.shape[1]) + policy]
    better = np.flatnonzero(best - values > _TOLERANCE * scale)
    policy[better], values[better] = q[better].argmax(axis=1), best[better]
    return values, len(better) > 0


def _improve(
    model: SparseModel, gamma: float, policy: Ints, guess: Floats | None = None
) -> tuple[Floats, Ints]:
    for evaluation in range(_MAX_EVALUATIONS):
        v = chains.value(model.following(policy), gamma, guess)
        if not np.isfinite(v).all():
            state = np.isfinite(v).argmin()
            raise ValueError(
                f"the optimum is unbounded: state {state} can loop at a profit; {REMEDY}"
            )
        # A sweep spreads a change one step for a small part of the cost of an exact evaluation.
        guess, changed = v, False
        for _ in range(min(100 << evaluation, len(v))):
            q = model.backup(guess, gamma)
            best = best_of(q)
            # Each state is judged on its own scale, unless rounding keeps that from settling.
            scale = abs(best) if evaluation < _FINE_EVALUATIONS else abs(best).max()
            guess, switched = switch(policy, q, best, scale)
            if not switched:
                break
            changed = True
        if not changed:
            return v, policy
    raise ValueError("the values are too finely balanced to settle; lower gamma, or give a horizon")


def _check_dead_ends(model: SparseModel, dead_ends: Bools) -> None:
    """A state that can neither end nor idle for sure is worth -inf, unless its loops can pay."""
    endless = model.keep_inside(model.legal & ~model.ends.reshape(model.legal.shape))
    paying = (endless & (model.rewards > 0).reshape(endless.shape)).any(axis=1) & dead_ends
    if paying.any():
        raise ValueError(
            f"state {paying.argmax()} may never reach an end, and earns rewards as it loops, "
            f"so the optimum is unbounded or undefined; {REMEDY}"
        )


def _check_cancelling(model: SparseModel, v: Floats, best: Bools) -> None:
    """Looping on rewards that cancel out has no value, yet may beat every policy that has one."""
    pays = (model.rewards > 0).reshape(best.shape)
    if (best & pays).any() and (v < 0).any():
        loops = model.loops(best & ~model.ends.reshape(best.shape))
        if (loops & pays).any() and (losing := loops.any(axis=1) & (v < 0)).any():
            raise ValueError(
                f"state {losing.argmax()} can loop on rewards that cancel out, "
                f"so the optimum is undefined; {REMEDY}"
            )


def _arriving(model: SparseModel, policy: Ints, best: Bools) -> Ints:
    """Where the policy idles for ever, prefer equally good actions that end the episode."""
    idling = chains.endless(model.following(policy)) & best.any(axis=1)
    if not idling.any():
        return policy
    allowed = np.where(idling[:, None], best, np.arange(best.shape[1]) == policy[:, None])
    ending, _ = model.sure_paths_to(model.ends, allowed)
    return np.where(idling & (ending >= 0), ending, policy)
