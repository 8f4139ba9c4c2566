"""Exact answers for a known model. scipy is imported on the first call."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from sarsa_gym.mdp.mdp import SUM_TOLERANCE, TabularMDP
from sarsa_gym.util import checks
from sarsa_gym.util.arrays import Floats, Ints

if TYPE_CHECKING:
    from sarsa_gym.mdp.solver.model import SparseModel


@dataclass(frozen=True, eq=False, repr=False)
class PolicyValue:
    """The expected discounted return from each state, from the start, and after each action.

    `q` is -inf for a masked action.
    """

    v: Floats
    start_value: float
    q: Floats

    def __repr__(self) -> str:
        return _brief(self, f"start_value={self.start_value:.6g}")


@dataclass(frozen=True, eq=False, repr=False)
class Solution(PolicyValue):
    """Values, and the policy that goes with them."""

    policy: Ints


@dataclass(frozen=True, eq=False, repr=False)
class PolicyRate:
    """The reward per step in the long run, from the start distribution and from each state.

    `v`, the differential value, is how much each state earns in all above its rate.
    """

    reward_rate: float
    rates: Floats
    v: Floats

    def __repr__(self) -> str:
        return _brief(self, f"reward_rate={self.reward_rate:.6g}")


@dataclass(frozen=True, eq=False, repr=False)
class RateSolution(PolicyRate):
    """The best rates, and a policy for them. `q` is -inf for an action that lowers the rate."""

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
    from sarsa_gym.mdp.solver import chains, horizons, optimal

    gamma, steps = checks.number("gamma", gamma, 0, 1), checks.limit("horizon", horizon)
    model = _sparse(mdp)
    exploring = model.exploring(checks.number("epsilon", epsilon, 0, 1))
    if horizon is None:
        v, policy = optimal.optimise(exploring, gamma)
        q = model.backup(v, gamma)
    else:
        v, later, policy = horizons.backward_induction(exploring, gamma, steps)
        q = model.backup(later, gamma)
    return Solution(v, chains.from_start(mdp.start, v), q, policy)


def policy_value(
    mdp: TabularMDP, policy: ArrayLike, *, gamma: float, horizon: int | None = None
) -> PolicyValue:
    """Return the exact value of `policy`: an action for each state, or (S, A) probabilities.

    At gamma = 1 with no horizon, a policy that loops for ever is worth -inf, +inf or, if the loop
    pays nothing, what it got on the way there.

    Raises:
        ValueError: If the policy takes a masked action, or its total reward has no limit.
    """
    from sarsa_gym.mdp.solver import chains, horizons

    gamma, steps = checks.number("gamma", gamma, 0, 1), checks.limit("horizon", horizon)
    chain = (model := _sparse(mdp)).under(_probabilities(mdp, policy))
    if horizon is None:
        v = later = chains.value(chain, gamma)
    else:
        later = horizons.chain_value(chain, gamma, steps - 1)
        v = chain.backup(later, gamma)[:, 0]
    with np.errstate(invalid="ignore"):  # A masked action may lead to +inf.
        q = np.where(model.legal, model.backup(later, gamma), -np.inf)
    return PolicyValue(v, chains.from_start(mdp.start, v), q)


def value_iteration(
    mdp: TabularMDP, *, gamma: float, theta: float | None = None
) -> Iterator[Solution]:
    """Yield the solution after each sweep of value iteration, which starts from values of 0.

    A sweep backs all states up at once, from the values before it. The last is the first to change
    no value by `theta` or, by default, by more than rounding. At gamma = 1, a state that can only
    loop at a cost starts at -inf.

    Raises:
        ValueError: At gamma = 1, if a loop keeps the sweeps from reaching an optimum.
    """
    from sarsa_gym.mdp.solver import iteration

    theta = None if theta is None else checks.positive("theta", theta)
    steps = iteration.sweeps(_sparse(mdp), checks.number("gamma", gamma, 0, 1), theta)
    return _solutions(mdp, steps)


def policy_iteration(
    mdp: TabularMDP, *, gamma: float, policy: ArrayLike | None = None
) -> Iterator[Solution]:
    """Yield each policy of policy iteration, with its exact values. The last is optimal.

    The first is `policy`, an action for each state, or by default each state's first legal one.
    Each later one is greedy on the values before it, and keeps its action in a tie.

    Raises:
        ValueError: At gamma = 1, if a loop leaves a policy with no value, or an unbounded one.
    """
    from sarsa_gym.mdp.solver import iteration

    model, gamma = _sparse(mdp), checks.number("gamma", gamma, 0, 1)
    first = model.legal.argmax(axis=1)
    if policy is not None:
        if np.ndim(policy) != 1:
            raise ValueError("policy iteration starts from one action for each state")
        given = _probabilities(mdp, policy) * model.legal
        first = np.where(given.any(axis=1), given.argmax(axis=1), first)
    return _solutions(mdp, iteration.rounds(model, gamma, first))


def _solutions(mdp: TabularMDP, steps: Iterator[tuple[Floats, Floats, Ints]]) -> Iterator[Solution]:
    from sarsa_gym.mdp.solver import chains

    return (Solution(v, chains.from_start(mdp.start, v), q, policy) for v, q, policy in steps)


def solve_rate(mdp: TabularMDP, *, epsilon: float = 0.0) -> RateSolution:
    """Return the best reward per step of a task with no end. After an end, each step pays 0."""
    from sarsa_gym.mdp.solver import rates

    model = _sparse(mdp)
    best, v, policy = rates.optimise_rate(model.exploring(checks.number("epsilon", epsilon, 0, 1)))
    return RateSolution(float(mdp.start @ best), best, v, rates.relative_q(model, best, v), policy)


def policy_rate(mdp: TabularMDP, policy: ArrayLike) -> PolicyRate:
    """Return the reward per step of `policy`: an action for each state, or (S, A) probabilities."""
    from sarsa_gym.mdp.solver import chains

    rates, v = chains.long_run(_sparse(mdp).under(_probabilities(mdp, policy)))
    return PolicyRate(float(mdp.start @ rates), rates, v)


def _brief(result: PolicyValue | PolicyRate, figure: str) -> str:
    arrays = ", ".join(name for name, value in vars(result).items() if np.ndim(value))
    return f"<{type(result).__name__}: {figure}, and {arrays} for {len(result.v):,} states>"


def _sparse(mdp: object) -> "SparseModel":
    from sarsa_gym.mdp.solver.model import SparseModel

    if not isinstance(mdp, TabularMDP):
        raise TypeError(f"expected a TabularMDP, got {mdp!r}; use TabularMDP.from_env(env)")
    return SparseModel.of(mdp)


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
