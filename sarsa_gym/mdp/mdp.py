"""The model of a finite task."""

from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from sarsa_gym.mdp import dense, probes, toy_text
from sarsa_gym.mdp.layouts import GraphLayout, Layout
from sarsa_gym.mdp.simulator import Dynamics, running_totals
from sarsa_gym.util import checks
from sarsa_gym.util.arrays import Bools, Floats, Ints
from sarsa_gym.util.wrappers import Env, Member

MAX_PAIRS = 20_000_000
MAX_OUTCOMES = 50_000_000
SUM_TOLERANCE = 1e-6

_DTYPES = {
    "offsets": np.uint32,
    "probabilities": np.float64,
    "next_states": np.uint32,
    "rewards": np.float64,
    "terminated": np.bool_,
    "start": np.float64,
    "masks": np.bool_,
}


def check_size(n_states: int, n_actions: int, n_outcomes: int = 0) -> None:
    """Refuse a model past the size limits. Call it before allocating."""
    if n_states * n_actions > MAX_PAIRS:
        raise ValueError(
            f"{n_states:,} states with up to {n_actions:,} actions each pass the limit of "
            f"{MAX_PAIRS:,} state-action pairs; use fewer states, or split the widest one"
        )
    if n_outcomes > MAX_OUTCOMES:
        raise ValueError(
            f"{n_outcomes:,} outcomes pass the limit of {MAX_OUTCOMES:,}; "
            "use fewer states or fewer random outcomes"
        )


@dataclass(frozen=True, eq=False, repr=False)
class TabularMDP:
    """A validated, immutable model, with memory linear in its number of outcomes.

    Pair `p = state * n_actions + action` has the outcomes `offsets[p]:offsets[p + 1]` of the four
    outcome arrays. Termination belongs to an outcome, and not to a state.
    """

    n_actions: int
    offsets: Ints
    probabilities: Floats
    next_states: Ints
    rewards: Floats
    terminated: Bools
    start: Floats
    masks: Bools | None = None  # (states, actions). A masked action still has outcomes.
    layout: Layout | None = None

    def __post_init__(self) -> None:
        for name in _DTYPES:
            if getattr(self, name) is not None:
                object.__setattr__(self, name, np.asarray(getattr(self, name)))
        self._check_shapes()
        self._check_values()
        for name, dtype in _DTYPES.items():
            if (values := getattr(self, name)) is not None:
                # Backed by bytes, so that no flag can make it writable again.
                data = values.astype(dtype, copy=False).tobytes()
                object.__setattr__(self, name, np.frombuffer(data, dtype).reshape(values.shape))

    @classmethod
    def from_env(
        cls,
        env: Env,
        *,
        start: ArrayLike | None = None,
        masks: ArrayLike | None = None,
    ) -> "TabularMDP":
        """Read the model of an env with toy-text's `P`, or refuse if `P` is not the whole truth.

        Time limits are not part of a model: pass `horizon` to the solver. `start` and `masks`
        stand in for an env that lacks `initial_state_distrib` or `action_mask(state)`.
        """
        core = toy_text.trusted_core(env)
        if not hasattr(core, "P"):
            name = type(core).__name__
            raise ValueError(f"{name} has no transition table P; it can only be learned by playing")
        given: dict[str, Any] = {"start": start, "masks": masks}
        given = {name: value for name, value in given.items() if value is not None}
        if not isinstance(model := getattr(core, "mdp", None), TabularMDP):
            # A stock env is checked as it is, so that it can be asked about another start.
            own = {} if isinstance(core, toy_text.stock_classes()) else given
            model = cls(**toy_text.read(core, **own))
            probes.check_outcomes(core, model)
        if toy_text.sizes(core) != (model.n_states, model.n_actions):
            raise ValueError(f"the env's spaces are not those of its {model}; make a new env")
        return replace(model, **given) if given else model

    @classmethod
    def from_arrays(
        cls,
        transitions: dense.Matrices,
        rewards: dense.Matrices,
        start: ArrayLike,
        terminal: Iterable[int] = (),
        *,
        masks: ArrayLike | None = None,
        actions_first: bool = False,
    ) -> Self:
        """Build a model from arrays.

        Args:
            transitions: (S, A, S) probabilities. The rows of terminal states are ignored.
            rewards: (S,), (S, A), or the shape of `transitions`.
            start: (S,) probabilities of the first state.
            terminal: The states whose entry ends an episode.
            masks: (S, A), true where an action is legal. A masked action whose row is all zero
                acts as its state's first legal one.
            actions_first: Takes pymdptoolbox's form: (A, S, S), or a list of sparse matrices.
        """
        how = SUM_TOLERANCE, checks.flag("actions_first", actions_first)
        return cls(**dense.read(transitions, rewards, start, terminal, masks, *how))

    @property
    def n_states(self) -> int:
        """The number of states."""
        return len(self.start)

    @property
    def legal(self) -> Bools:
        """(S, A): the actions that a policy may take. All of them where a mask allows none."""
        if self.masks is None:
            return np.ones((self.n_states, self.n_actions), bool)
        return np.asarray(self.masks | ~self.masks.any(axis=1, keepdims=True))

    @cached_property
    def live(self) -> Bools:
        """(S,): the states in which some episode asks for an action."""
        from scipy.sparse import csgraph, csr_array

        starts = np.flatnonzero(self.start).astype(np.uint32)
        possible = self._possible() & ~self.terminated
        # One extra node leads to every start, and takes in the outcomes that go nowhere.
        root = self.n_states
        targets = np.concatenate([np.where(possible, self.next_states, root), starts])
        rows = np.append(self.offsets[:: self.n_actions], len(targets))
        graph = csr_array((np.ones(len(targets)), targets.view(np.int32), rows.astype(np.int32)),
                          shape=(root + 1, root + 1))  # fmt: skip
        live = np.zeros(root + 1, bool)
        live[csgraph.breadth_first_order(graph, root, return_predecessors=False)] = True
        live.flags.writeable = False
        return live[:root]

    def endings(self) -> Ints:
        """Return the states in which some episode terminates."""
        outcomes_per_state = np.diff(self.offsets[:: self.n_actions])
        ends = self._possible() & self.terminated & np.repeat(self.live, outcomes_per_state)
        return np.unique(self.next_states[ends])

    @cached_property
    def dynamics(self) -> Dynamics:
        """The tables from which outcomes are drawn."""
        counts = np.diff(self.offsets)
        width = int(counts[0]) if counts.min() == counts.max() else 0
        # With one outcome to a pair, the running totals are the probabilities themselves.
        totals = (
            self.probabilities if width == 1 else running_totals(self.probabilities, self.offsets)
        )
        starts = np.flatnonzero(self.start)
        return Dynamics(
            self.n_actions,
            width,
            self.offsets.data,
            totals.data.toreadonly(),
            self.next_states.data,
            self.rewards.data,
            self.terminated.data,
            self.start[starts].cumsum().data,
            np.append(starts, 0).astype(np.uint32).data,  # Toy-text falls back on state 0.
        )

    def outcomes(self, state: int, action: int) -> list[tuple[float, int, float, bool]]:
        """Return toy-text's `P[state][action]`: (probability, next state, reward, terminated)."""
        pair = int(state) * self.n_actions + int(action)
        span = slice(self.offsets[pair], self.offsets[pair + 1])
        columns = self.probabilities, self.next_states, self.rewards, self.terminated
        return list(zip(*(column[span].tolist() for column in columns), strict=True))

    def index(self, state: Member) -> int:
        """Return the number of a state of `model_env`, or of an edge list's name."""
        if (number := self._numbers.get(state, self._numbers.get(str(state)))) is None:
            raise ValueError(f"{state!r} is not a state that can be reached")
        return number

    def named(self, policy: ArrayLike) -> dict[Member, Member]:
        """Return {state: action} in the user's own terms, from an action number for each state."""
        states = np.flatnonzero(self.live)
        chosen = zip(states.tolist(), np.asarray(policy)[states].tolist(), strict=True)
        if not isinstance(layout := self.layout, GraphLayout):
            return dict(chosen)
        legal, first = self.legal, layout.first_edge
        return {
            layout.states[s]: layout.actions[first[s] + (a if legal[s, a] else legal[s].argmax())]
            for s, a in chosen
        }

    @cached_property
    def _numbers(self) -> dict[Member, int]:
        states = (
            self.layout.states if isinstance(self.layout, GraphLayout) else range(self.n_states)
        )
        return {state: number for number, state in enumerate(states)}

    def __repr__(self) -> str:
        return f"TabularMDP({self.n_states} states, {self.n_actions} actions)"

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[type[Self], tuple[object, ...]]:
        return type(self), tuple(getattr(self, field.name) for field in fields(self))

    def _possible(self) -> Bools:
        possible = self.probabilities > 0
        if self.masks is not None:
            possible &= np.repeat(self.legal.ravel(), np.diff(self.offsets))
        return possible

    def _check_shapes(self) -> None:
        if self.start.ndim != 1 or not self.start.size or self.n_actions < 1:
            raise ValueError("a model needs one or more actions and a 1-D start distribution")
        n_outcomes = self.probabilities.size
        check_size(self.n_states, self.n_actions, n_outcomes)
        shapes: dict[str, tuple[int, ...]] = dict.fromkeys(_DTYPES, (n_outcomes,))
        shapes["offsets"] = (self.n_states * self.n_actions + 1,)
        shapes["start"], shapes["masks"] = (self.n_states,), (self.n_states, self.n_actions)
        for name, shape in shapes.items():
            if (values := getattr(self, name)) is not None and values.shape != shape:
                raise ValueError(f"{name} must have shape {shape}, got {values.shape}")
        span = self.offsets[0], self.offsets[-1]
        if self.offsets.dtype.kind not in "iu" or span != (0, n_outcomes):
            raise ValueError(f"offsets must be whole numbers that run from 0 to {n_outcomes}")
        self._refuse_pair(self.offsets[1:] <= self.offsets[:-1], "has no outcome; give it one")

    def _check_values(self) -> None:
        chances, targets = self.probabilities, self.next_states
        self._refuse_outcome(~(chances >= 0), chances, "a probability of {}; use 0 to 1")
        self._refuse_outcome(
            ~np.isfinite(self.rewards), self.rewards, "a reward of {}; use a finite one"
        )
        inside = (targets >= 0) & (targets < self.n_states)
        if targets.dtype.kind not in "iu":
            inside &= targets == np.floor(targets)
        self._refuse_outcome(~inside, targets, f"the next state {{}}; use 0 to {self.n_states - 1}")
        totals = np.add.reduceat(chances, self.offsets[:-1].astype(np.intp))
        wrong = abs(totals - 1) > SUM_TOLERANCE
        self._refuse_pair(
            wrong, f"has probabilities that sum to {totals[wrong.argmax()]:.9g}, not 1"
        )
        if not (self.start >= 0).all():
            state = np.argmin(self.start >= 0)
            raise ValueError(
                f"state {state} has a start probability of {self.start[state]}; use 0 to 1"
            )
        if abs(self.start.sum() - 1) > SUM_TOLERANCE:
            raise ValueError(f"the start probabilities sum to {self.start.sum():.9g}, not 1")
        if self.masks is not None:
            entered = self.start > 0
            entered[targets[(chances > 0) & ~self.terminated.astype(bool)].astype(np.intp)] = True
            if (stuck := entered & ~self.masks.any(axis=1)).any():
                raise ValueError(
                    f"state {stuck.argmax()} is not terminal, so its mask must allow an action"
                )

    def _refuse_pair(self, bad: Bools, problem: str) -> None:
        if bad.any():
            state, action = divmod(int(bad.argmax()), self.n_actions)
            raise ValueError(f"state {state}, action {action} {problem}")

    def _refuse_outcome(self, bad: Bools, values: np.ndarray, problem: str) -> None:
        if bad.any():
            first = int(bad.argmax())
            self._refuse_pair(self.offsets[1:] > first, "has " + problem.format(values[first]))
