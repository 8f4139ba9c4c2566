"""Asking an agent what it has learned. Nothing here learns."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sarsa_gym.agent import policy
from sarsa_gym.agent.base import AnyEnv, BaseAgent
from sarsa_gym.runner.runner import Runner
from sarsa_gym.spaces.numbering import Numbering
from sarsa_gym.util.arrays import Floats, Ints
from sarsa_gym.values.features.adaptive import AdaptiveCoding
from sarsa_gym.values.features.base import FeatureSettings
from sarsa_gym.values.features.tiles import TileCoding
from sarsa_gym.values.linear import LinearFunction
from sarsa_gym.values.table import Table


class InspectableAgent(BaseAgent):
    """Shows its values and its policy."""

    @property
    def q(self) -> Floats:
        """The table itself, states by actions. `observations` says what each row stands for.

        An action that no mask has allowed in a seen state reads -inf.
        """
        table, numbering = self._table("q")
        self._refresh()
        return self._writable(table.q.array[: len(numbering)])

    @q.setter
    def q(self, values: ArrayLike) -> None:
        if not self.q.flags.writeable:
            raise ValueError(f"{type(self).__name__} computes its own q; teach it with learn_from")
        self.q[:] = values

    @property
    def observations(self) -> list[Any]:
        """The observation of each row of `q`."""
        numbering = self._table("observations")[1]
        logged = (names := self.encoder.log_names) and names.states.names
        return list(logged or numbering.observation(range(len(numbering))))

    @property
    def actions(self) -> list[Any]:
        """The action of each column of `q`."""
        actions = self.encoder.actions
        logged = (names := self.encoder.log_names) and names.actions.names
        return list(logged or (actions[column] for column in range(actions.size)))

    @property
    def visits(self) -> Ints:
        """How many steps it has learned from in each row of `q`."""
        table, numbering = self._table("visits")
        return np.array(table.visits[: len(numbering)])

    @property
    def weights(self) -> Floats:
        """With features: the weights themselves, features by actions, or one vector if shared."""
        if not isinstance(values := self._values, LinearFunction):
            raise ValueError("this agent has a table and no features, so no weights; see q")
        weights: Floats = values.weights.array
        return weights[:, 0] if values.features.per_action else weights

    @weights.setter
    def weights(self, values: ArrayLike) -> None:
        self.weights[:] = values

    @property
    def ranges(self) -> tuple[Floats, Floats]:
        """For tiles: the low and high ends that each number of an observation is fitted to."""
        tiles = getattr(self._values, "features", None)
        if not isinstance(tiles, TileCoding | AdaptiveCoding):
            raise ValueError("this agent has no tiles, and only they have ranges")
        return tiles.ranges()

    def q_values(self, observation: Any) -> Floats:
        """Return the action values of one observation, or a row for each of a batch.

        For one observation that has a row in `q`, it is that row itself.
        """
        self._refresh()
        return self._writable(self._predictor.q_values(observation))

    def policy(
        self, env: AnyEnv | None = None, *, at: Iterable[Any] | None = None
    ) -> policy.Policy:
        """Return the greedy action of each observation learned from, to print, look up or export.

        Args:
            env: Where the names of states and actions come from, by default the agent's own env.
            at: The observations to list instead. An agent with features needs them.
        """
        if env is not None:
            self.check_env(env)
        self._refresh()
        names = policy.names_of(self.encoder, self._env if env is None else env)
        found = policy.read_off(self._predictor, names, at, lacks_visits=self._first_format == 1)
        found.logs = dict(self.logs)
        return found

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = True,
        action_masks: Any = None,
    ) -> tuple[Any, None]:
        """Return (action, None) for one observation, or (actions, None) for a batch.

        The action is the first best legal one or, if not `deterministic`, a draw from the exploring
        policy. With no mask given, the last one seen in that state applies. `state` and
        `episode_start` are Stable-Baselines3's, and unused. It never changes what is learned.
        """
        self._refresh()
        return self._predictor.predict(observation, action_masks, deterministic=deterministic), None

    @contextmanager
    def greedy(self) -> Iterator[Runner]:
        """Yield a runner that plays the greedy policy, as `evaluate` does, and changes nothing."""
        self._refresh()
        with self.runner.registry.resizing:
            self.runner.registry.recall()
            yield self._predictor.greedy_runner()

    def __repr__(self) -> str:
        if isinstance(values := self._values, LinearFunction):
            assert isinstance(self.settings.features, FeatureSettings)
            size = self.settings.features.summary(values.features)
        else:
            size = f"{len(self._table('size')[1]):,} states"
        return f"<{type(self).__name__}: {size}, {self.steps:,} steps learned>"

    def _writable(self, values: Floats) -> Floats:
        return values

    def _table(self, wanted: str) -> tuple[Table, Numbering]:
        values, numbering = self._values, self._observations
        if not (isinstance(values, Table) and isinstance(numbering, Numbering)):
            raise ValueError(
                f"this agent has features and no table, so no {wanted}; ask q_values(observation) "
                'or predict(observation), and judge it with evaluate, or give features="table"'
            )
        return values, numbering
