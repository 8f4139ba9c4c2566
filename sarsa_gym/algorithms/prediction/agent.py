"""The public face of an agent that learns a given policy's state values, and chooses nothing."""

from dataclasses import replace
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike

from sarsa_gym.agent.agent import Agent
from sarsa_gym.agent.base import AnyEnv
from sarsa_gym.agent.settings import Settings
from sarsa_gym.algorithms.prediction.credit import credit_for
from sarsa_gym.algorithms.prediction.policies import Given, PolicyReader, n_listed
from sarsa_gym.algorithms.prediction.settings import SAVED, TDSettings
from sarsa_gym.exploration.following import CarriedPolicy, Following, GivenPolicy
from sarsa_gym.kernels.fields import Rows
from sarsa_gym.kernels.protocols import State
from sarsa_gym.spaces.descriptions import Description
from sarsa_gym.spaces.masks import best_legal
from sarsa_gym.util.arrays import Bools, Floats
from sarsa_gym.values.credit import Credit
from sarsa_gym.values.protocol import ValueFunction
from sarsa_gym.values.table import Table


class _StateValues(Table):
    def forbid(self, state: int, action: int) -> None:
        """A mask takes no value away."""


class PredictingAgent(Agent, abstract=True):
    """Follows a policy. Its rule keeps V(S) as the value of the first action."""

    _asked: dict[str, tuple[GivenPolicy, PolicyReader | None]]
    _settings: TDSettings
    table_type, settings_type, takes_n_steps = _StateValues, TDSettings, True
    unused_settings = ("epsilon", "temperature", "ties", "planning_steps")

    def __init__(
        self, env: AnyEnv | None = None, policy: Given = "random", **settings: Any
    ) -> None:
        super().__init__(env, policy=policy, **settings)

    @property
    def v(self) -> Floats:
        """Each state's value. With a table it can be changed, and `observations` names its rows."""
        if self.has_table:
            return super().q[:, 0]
        codec = self.encoder.observations.codec
        if not n_listed(codec, 1):
            raise ValueError("these observations cannot be listed; ask value(observation)")
        return super().q_values(codec.members_at(np.arange(codec.size)))[:, 0]

    @v.setter
    def v(self, values: ArrayLike) -> None:
        super().q[:, 0] = values

    @property
    def weights(self) -> Floats:
        """With features: one weight for each."""
        return super().weights[:, 0]

    @weights.setter
    def weights(self, values: ArrayLike) -> None:
        self.weights[:] = values

    def value(self, observation: object) -> float | Floats:
        """Return the value of one observation, or those of a batch."""
        values = super().q_values(observation)
        return float(values[0]) if values.ndim == 1 else values[:, 0]

    def chances(self, legal: Bools) -> Floats:
        """Return the policy as a row of chances for each state, given their `legal` actions."""
        policy = self._following.target
        if not (self._following.repeatable and len(rows := np.asarray(policy.rows)) == len(legal)):
            raise ValueError("the policy draws at random; have it return each action's chance")
        if policy.greedy:
            rows = np.arange(legal.shape[1]) == best_legal(rows, legal)[:, None]
        rows = rows * legal + legal * ~(rows * legal).any(axis=1, keepdims=True)
        return np.asarray(rows / rows.sum(axis=1, keepdims=True))

    def follow(self, policy: Given, behaviour: Given | None = None) -> None:
        """Take new policies. A loaded agent needs that if its own could not be listed."""
        explorer = self._following
        if (behaviour is not None) != explorer.off_policy:
            raise ValueError(
                f"this agent was made with{'out' * (not explorer.off_policy)} behaviour"
            )
        self._settings = replace(self._settings, policy=policy, behaviour=behaviour)
        self._asked, explorer.repeatable = {}, True
        named = {"policy": (policy, explorer.target), "behaviour": (behaviour, explorer.behaviour)}
        for name, (given, kernel) in list(named.items())[: 1 + explorer.off_policy]:
            reader = None
            if not (given is None or (isinstance(given, str) and given == SAVED)):
                reader = PolicyReader(name, given, self.encoder, may_draw=not explorer.off_policy)
                kernel.greedy, table = reader.greedy, reader.table()
                explorer.repeatable &= reader.repeatable or bool(explorer.off_policy)
                np.asarray(kernel.rows)[:] = 0.0
                if table is not None and len(np.asarray(kernel.rows)) == self._n_states:
                    np.asarray(kernel.rows)[:], reader = table, None
            if reader or not self.has_table:
                self._asked[name] = kernel, reader
        self.encoder.watchers[:] = [self._attach] if self._asked else []

    def make_credit(self, values: ValueFunction) -> Credit:
        return credit_for(self._settings, values)

    def make_explorer(self, **parts: Any) -> Following:
        size, settings = len(parts["probabilities"]), self._settings
        rows = max(n_listed(self._observations.codec, size), 1)
        policies = [
            GivenPolicy()
            if self.has_table
            else CarriedPolicy(rows=Rows(np.zeros((rows, size))), first=n, stop=n + size)
            for n in (0, size)[: 1 + (settings.behaviour is not None)]
        ]
        return Following(
            **parts,
            target=policies[0],
            behaviour=policies[-1],
            off_policy=len(policies) > 1,
            wanted=np.zeros(size).data,
        )

    def _no_actions(self, *_: object, **__: object) -> NoReturn:
        raise ValueError(
            f"{type(self).__name__} learns state values, and no actions; read v or "
            "value(observation), or use the policy itself"
        )

    q = property(_no_actions)
    q_values = predict = policy = greedy = _no_actions

    def __getstate__(self) -> Any:
        given = self._settings.policy, self._settings.behaviour
        is_asked = any(reader for _, reader in self._asked.values())
        return *super().__getstate__(), given if is_asked else None

    def __setstate__(self, state: Any) -> None:
        super().__setstate__(state[:3])
        if state[3:] and state[3]:  # A copy or a pickle keeps functions too.
            self.follow(*state[3])

    @property
    def _following(self) -> Following:
        explorer = self.explorer
        assert isinstance(explorer, Following)
        return explorer

    @property
    def _n_states(self) -> int:
        """The rows that a listed policy has. A table that grows has none for all its states."""
        observations = self.encoder.observations
        return observations.codec.size if getattr(observations, "dense", True) else 0

    def _set_up(
        self, spaces: tuple[Description, Description], settings: Settings, seed: int
    ) -> None:
        super()._set_up(spaces, settings, seed)
        self.follow(self._settings.policy, self._settings.behaviour)

    def _attach(self, observation: object, state: State, final: bool) -> None:
        """Put a state's rows where the kernels will look."""
        codec = self.encoder.observations.codec
        for kernel, reader in () if final else self._asked.values():
            if reader:
                np.asarray(kernel[state])[:] = reader.row(observation)
            elif len(kernel.rows) == codec.size:
                np.asarray(kernel[state])[:] = kernel.rows[codec.index(codec.key(observation))]

    def _warn_if_unrewarded(self) -> None:
        """A policy that earns nothing is worth 0, and that is an answer."""
