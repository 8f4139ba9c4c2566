"""Makes an agent's value function, learner, encoder and runner from its spaces and settings."""

import dataclasses
import math
from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar, Protocol, TypeVar

import numpy as np

from sarsa_gym.agent.settings import Settings
from sarsa_gym.exploration.alternating import NEARLY_ONE, Alternating
from sarsa_gym.exploration.cells import Cells
from sarsa_gym.exploration.explorers import Explorer
from sarsa_gym.exploration.soft import SoftCovering
from sarsa_gym.kernels.fields import Rows, fields_of, is_ours
from sarsa_gym.kernels.protocols import LegalActions
from sarsa_gym.kernels.registry import StateRegistry
from sarsa_gym.kernels.stream import Stream
from sarsa_gym.kernels.validation import uses_credit
from sarsa_gym.learner.greedy import Greedy
from sarsa_gym.learner.learner import Learner
from sarsa_gym.learner.legal import CarriedActions, EveryAction
from sarsa_gym.learner.rule import Rule
from sarsa_gym.planning.dyna import Dyna, NoPlanning
from sarsa_gym.runner.encoders import Encoder, FeatureEncoder, RowEncoder
from sarsa_gym.runner.runner import Runner
from sarsa_gym.schedules.rates import Clock, Fixed, Rate
from sarsa_gym.spaces.descriptions import Description
from sarsa_gym.spaces.hashing import salts
from sarsa_gym.spaces.masks import PerAction
from sarsa_gym.spaces.numbering import MAX_CELLS, Actions, Numbering, Observations
from sarsa_gym.util.arrays import Floats
from sarsa_gym.values.credit import Credit
from sarsa_gym.values.dueling import DuelingFunction
from sarsa_gym.values.features.base import FeatureSettings, state_dtype
from sarsa_gym.values.linear import LinearFunction
from sarsa_gym.values.protocol import ValueFunction
from sarsa_gym.values.returns import STEPS, LambdaReturns
from sarsa_gym.values.table import Table

_T = TypeVar("_T")


class Algorithm(Protocol):
    """The choices that an agent's class makes."""

    rule_type: ClassVar[type[Rule]]

    @property
    def settings(self) -> Settings: ...

    def make_explorer(self, **parts: Any) -> Explorer: ...

    def make_credit(self, values: ValueFunction) -> Credit: ...

    def make_rule(self, **parts: Any) -> Rule: ...


def make_values(
    space: Description,
    actions: Actions,
    settings: Settings,
    alpha: Rate,
    registry: StateRegistry,
    table_type: type[Table],
) -> tuple[ValueFunction, Observations]:
    """Return a value function that `registry` holds, and what checks its observations."""
    if isinstance(features := settings.features, FeatureSettings):
        return _linear(space, actions, features, settings, alpha, registry), Observations(space)
    numbering = Numbering(space, actions.size, fractions=features == "table")
    registry.grow(state=numbering.room, row=numbering.room, column=actions.size)
    initial = _initial_rows(settings.initial_q, numbering, actions)
    table = registry.hold("", table_type(alpha, initial))
    numbering.grow = partial(_grow, registry, table)
    if initial.any():  # Zeros take no memory until they are written.
        table.q.array[:] = initial
    return table, numbering


def make_legal(values: ValueFunction, actions: Actions) -> LegalActions:
    """Return what lists each state's legal actions, before any mask has come."""
    if isinstance(values, Table):
        return EveryAction(actions.size)
    return CarriedActions(np.arange(actions.size, dtype=np.uint32).data)


def make_learner(
    algorithm: Algorithm,
    values: ValueFunction,
    actions: Actions,
    clock: Clock,
    rng: Stream,
    registry: StateRegistry,
) -> Learner:
    """Join the explorer, the credit and the rule that an algorithm makes."""
    hold, replays = registry.hold, algorithm.settings.planning_steps
    legal = hold("legal", make_legal(values, actions))
    explorer = algorithm.make_explorer(rng=rng, probabilities=np.zeros(actions.size).data)
    rule = algorithm.make_rule(
        q=values.q,
        legal=legal,
        n_actions=actions.size,
        gamma=algorithm.settings.gamma,
        values=values,
        credit=hold("credit", algorithm.make_credit(values)),
        explorer=hold("explorer", explorer),
        clock=clock,
        rng=rng,
    )
    if type(rule.credit) is not Credit and not uses_credit(type(rule)):
        raise ValueError(
            f"{type(rule).__name__}.update would ignore n_steps and traces; "
            "write a target method in its place"
        )
    learner = Learner(
        hold("rule", rule),
        explorer,
        legal,
        clock,
        hold("dyna", Dyna(planning_steps=replays) if replays else NoPlanning()),
        plans=replays > 0,
        chooses_first=rule.needs_next_action,
        explorer_teaches=type(explorer).teach is not Explorer.teach,
        explorer_learns=type(explorer).learn is not Explorer.learn,
    )
    return hold("learner", learner)


def default_explorer(settings: Settings, rule: type[Rule], parts: dict[str, object]) -> Alternating:
    """With an alpha of the user's own, each step is one plain update, as it would be by hand."""
    assists, far = settings.all_default, settings.gamma > NEARLY_ONE
    blank = not np.any(np.nan_to_num(settings.initial_q, neginf=0))
    # A user's rule with state of its own may count steps, so it sees each only once.
    added = {field.name for field in fields_of(rule)} - {field.name for field in fields_of(Rule)}
    once = not is_ours(rule) and bool(added - vars(settings).keys())
    flags = {
        "averages": assists and is_ours(rule),  # A user's may care how rewards vary.
        "replays": assists and not once,
        "guesses": assists and blank and not far,
        "hurries": assists and far,
    }
    return with_settings(Alternating, settings, parts | flags)


def soft_covering(
    settings: Settings, values: ValueFunction, clock: Clock, parts: dict[str, Any]
) -> SoftCovering:
    """Return the explorer that goes with the default features."""
    assert isinstance(values, LinearFunction)
    cells = Cells(salts=salts(values.features.reader.n_numbers))
    cuts = settings.steps_back > 1 and not hasattr(settings, "lam")
    return SoftCovering(**parts, clock=clock, cells=cells, cuts=cuts)


def lambda_returns(algorithm: Algorithm, values: ValueFunction, lam: float) -> Credit:
    """Return the credit that goes with the default features, if the rule takes any."""
    rule, gamma = algorithm.rule_type, algorithm.settings.gamma
    if not uses_credit(rule):
        return Credit(values)
    return LambdaReturns(
        values, q=values.q, gamma=gamma, most=STEPS, lam=lam, on_policy=rule.needs_next_action
    )


def make_runner(
    player: Learner | Greedy,
    values: ValueFunction,
    observations: Observations,
    actions: Actions,
    registry: StateRegistry,
    *,
    use_masks: bool,
) -> Runner:
    """Return the runner of a player, with the encoder that its values need."""
    how = {"use_masks": use_masks, "learning": isinstance(player, Learner)}
    encoder: Encoder
    if isinstance(values, LinearFunction):
        encoder = FeatureEncoder(observations, actions, values.features, **how)
    else:
        assert isinstance(values, Table) and isinstance(observations, Numbering)
        encoder = RowEncoder(observations, actions, player, values, registry, **how)
    return Runner(player, encoder, registry)


def greedy_runner(
    values: ValueFunction, observations: Observations, actions: Actions, *, use_masks: bool
) -> Runner:
    """Return a runner that plays some values as they are, and changes nothing in them."""
    registry = StateRegistry(action=actions.size)
    if isinstance(values, Table):  # Without its step size, all tables compile alike.
        registry.grow(state=len(values.q))
        values = Table(Fixed(0.0), np.zeros((1, actions.size)), q=values.q, visits=values.visits)
    elif isinstance(values, LinearFunction):
        registry.state_dtype = state_dtype(values.features, actions.size)
        registry.kernels[id(values.features)] = values.features  # To tell whose code it is.
    player = registry.hold("", Greedy(values, values.q, make_legal(values, actions), actions.size))
    return make_runner(player, values, observations, actions, registry, use_masks=use_masks)


def table_of(q: Floats) -> Table:
    """Return a table that only holds some values, each of which counts as learned."""
    return Table(Fixed(0.0), q[:1], q=Rows(q), visits=np.ones(len(q), np.int64).data)


def with_settings(cls: type[_T], settings: Settings, parts: dict[str, object]) -> _T:
    """Make a kernel from `parts`, and from each setting that it has a field for."""
    names = {field.name for field in dataclasses.fields(cls)}  # type: ignore[arg-type]
    given = vars(settings) | {"random_ties": settings.ties == "random"}
    return cls(**{name: value for name, value in given.items() if name in names} | parts)


def finish_table(encoder: RowEncoder, registry: StateRegistry, initial_q: float | Floats) -> None:
    """Take the masks that `initial_q` holds as -inf, and refuse arrays that would not grow."""
    if encoder.use_masks and isinstance(initial_q, np.ndarray):
        for row in np.flatnonzero(np.isneginf(initial_q).any(axis=1)).tolist():
            encoder.note_mask(row, PerAction(np.isfinite(initial_q[row])), may_be_empty=True)
    numbering = encoder.observations
    for name, place in () if numbering.dense else registry.arrays.items():
        if not place.declared and place.get().shape[:1] in ((0,), (numbering.room,)):
            raise TypeError(
                f"{name} is sized for the table's rows, but this table grows; "
                "declare it with per_state() or per_pair()"
            )


def _linear(
    space: Description,
    actions: Actions,
    kind: FeatureSettings,
    settings: Settings,
    alpha: Rate,
    registry: StateRegistry,
) -> LinearFunction:
    if isinstance(settings.initial_q, np.ndarray):
        raise ValueError("features have no table; give initial_q as one number")
    features = kind.build(space, actions)
    features.spare = settings.spare_per_action * actions.size
    if features.size * (columns := 1 if features.per_action else actions.size) > MAX_CELLS:
        raise ValueError(
            f"{features.size:,} weights for each of {columns:,} actions pass the limit of "
            f"{MAX_CELLS:,}; give the features a size of at most {MAX_CELLS // columns}"
        )
    registry.state_dtype = state_dtype(features, actions.size)
    registry.grow(row=features.size, column=columns, **features.axes())
    make: Callable[..., LinearFunction] = LinearFunction
    least = 0.0  # A lower start would keep epsilon from the search that optimism gives it.
    if settings.adaptive:
        scheduled, direction = settings.alpha is not None, np.zeros(columns).data
        make = partial(DuelingFunction, scheduled=scheduled, direction=direction)
        alpha, least = alpha if scheduled else Fixed(0.0), -math.inf
    values = make(
        alpha=alpha,
        features=features,
        normalised=kind.normalised or settings.alpha is None,
        least_offset=least if settings.initial_q == 0 else math.inf,
        dense=np.zeros(features.size).data,
        offset=0.0 if features.total else settings.initial_q,
    )
    registry.hold("", values)
    if features.total and settings.initial_q:
        values.weights.array[:] = settings.initial_q / features.total
    return values


def _initial_rows(given: float | Floats, numbering: Numbering, actions: Actions) -> Floats:
    shape = len(numbering), actions.size
    if not isinstance(given, np.ndarray):
        return np.full((1, actions.size), given)
    if not numbering.dense or given.shape != shape:
        wanted = f"have shape {shape}" if numbering.dense else "be a number for this space"
        raise ValueError(f"initial_q must {wanted}; got a table of shape {given.shape}")
    # Should a later mask allow an action that holds -inf, it starts level with the worst.
    worst = np.where(np.isfinite(given), given, np.inf).min(axis=1, keepdims=True)
    return np.where(np.isfinite(given), given, np.nan_to_num(worst, posinf=0))


def _grow(registry: StateRegistry, table: Table, rows: int) -> None:
    with registry.resizing:
        old = registry.sizes["state"]
        registry.grow(state=rows, row=rows)
        table.q.array[old:] = table.initial
