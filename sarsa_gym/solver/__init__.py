"""Exact answers for a known model. scipy is imported on the first call."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sarsa_gym.core import checks
from sarsa_gym.core.protocol import Floats, Ints
from sarsa_gym.models.mdp import SUM_TOLERANCE, TabularMDP


@dataclass(frozen=True, eq=False)
class PolicyValue:
    """The expected discounted return from each state, and from the start distribution."""

    v: Floats
    start_value: float


@dataclass(frozen=True, eq=False)
class Solution(PolicyValue):
    """The optimal values, and a policy that attains them. `q` is -inf for a masked action."""

    q: Floats
    policy: Ints


def solve(
    mdp: TabularMDP, *, gamma: float, epsilon: float = 0.0, horizon: int | None = None
) -> Solution:
    """Return the optimal values and policy.

    Args:
        mdp: The model.
        gamma: The discount, from 0 to 1.
        epsilon: Solves for the best epsilon-greedy policy, which is what SARSA converges to.
        horizon: A time limit. The best action then depends on the time left, and the result is
            for the first step.

    Raises:
        ValueError: At gamma = 1, if a loop makes the optimum unbounded or undefined.
    """
    from sarsa_gym.solver import horizons, optimal
    from sarsa_gym.solver.model import SparseModel

    gamma, steps = _checked(mdp, gamma, horizon)
    model = SparseModel.of(mdp)
    exploring = model.exploring(checks.number("epsilon", epsilon, 0, 1))
    if horizon is None:
        v, policy = optimal.optimise(exploring, gamma)
        q = model.backup(v, gamma)
    else:
        v, later, policy = horizons.backward_induction(exploring, gamma, steps)
        q = model.backup(later, gamma)
    return Solution(v, _from_start(mdp, v), q, policy)


def policy_value(
    mdp: TabularMDP, policy: ArrayLike, *, gamma: float, horizon: int | None = None
) -> PolicyValue:
    """Return the exact value of `policy`: an action for each state, or (S, A) probabilities.

    At gamma = 1 with no horizon, a policy that loops for ever is worth -inf, +inf or, if the loop
    pays nothing, what it got on the way there.

    Raises:
        ValueError: If the policy takes a masked action, or its total reward has no limit.
    """
    from sarsa_gym.solver import chains, horizons
    from sarsa_gym.solver.model import SparseModel

    gamma, steps = _checked(mdp, gamma, horizon)
    chain = SparseModel.of(mdp).under(_probabilities(mdp, policy))
    v = chains.value(chain, gamma) if horizon is None else horizons.chain_value(chain, gamma, steps)
    return PolicyValue(v, _from_start(mdp, v))


def never_ends(mdp: TabularMDP, policy: ArrayLike) -> bool:
    """Say whether some episode under `policy` can go on for ever."""
    from sarsa_gym.solver import chains
    from sarsa_gym.solver.model import SparseModel

    return bool(
        chains.endless(SparseModel.of(mdp).under(_probabilities(mdp, policy)))[mdp.start > 0].any()
    )


def _checked(mdp: Any, gamma: Any, horizon: Any) -> tuple[float, int]:
    if not isinstance(mdp, TabularMDP):
        raise TypeError(f"expected a TabularMDP, got {mdp!r}; use TabularMDP.from_env(env)")
    return checks.number("gamma", gamma, 0, 1), checks.limit("horizon", horizon)


def _from_start(mdp: TabularMDP, v: Floats) -> float:
    starts = mdp.start > 0
    if np.isposinf(v[starts]).any() and np.isneginf(v[starts]).any():
        raise ValueError("one start is worth +inf and another -inf; use gamma < 1 or a horizon")
    return float(mdp.start[starts] @ v[starts])


def _probabilities(mdp: TabularMDP, policy: ArrayLike) -> Floats:
    given, shape = np.asarray(policy), (mdp.n_states, mdp.n_actions)
    if given.shape not in (shape, shape[:1]) or given.dtype.kind not in "biuf":
        raise ValueError(
            f"policy must be numbers of shape {shape[:1]} or {shape}, got {given.shape}"
        )
    chances = (given[:, None] == np.arange(mdp.n_actions) if given.ndim == 1 else given).astype(
        float
    )
    totals = chances.sum(axis=1, keepdims=True)
    wrong = ~((chances >= 0).all(axis=1) & (abs(totals[:, 0] - 1) <= SUM_TOLERANCE))
    if given.ndim == 2:  # Normalising a terminal state's mask gives zeros or NaN, to no harm.
        unused = wrong & ~mdp.live & ~np.nan_to_num(chances).any(axis=1)
        chances[unused], totals[unused], wrong[unused] = 1.0, mdp.n_actions, False
    if wrong.any():
        wanted = "probabilities that sum to 1" if given.ndim == 2 else f"0 to {mdp.n_actions - 1}"
        raise ValueError(
            f"the policy gives state {wrong.argmax()} {given[wrong.argmax()]}; use {wanted}"
        )
    masked = (chances > 0) & ~mdp.legal
    if masked.any() and (masked := masked & mdp.live[:, None]).any():
        state, action = np.argwhere(masked)[0]
        raise ValueError(f"the policy takes action {action} in state {state}, where it is masked")
    return np.asarray(chances / totals)
