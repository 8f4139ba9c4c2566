"""What an agent has learned, as a mapping to read, print and export."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from types import MappingProxyType
from typing import TYPE_CHECKING

import numpy as np

from sarsa_gym.agent.predictor import Predictor
from sarsa_gym.logs.names import LogNames
from sarsa_gym.mdp.layouts import GraphLayout, GridLayout
from sarsa_gym.runner.encoders import Encoder
from sarsa_gym.spaces.descriptions import Description
from sarsa_gym.spaces.numbering import Actions, Numbering, Observations
from sarsa_gym.util.arrays import Floats, Ints, plain
from sarsa_gym.util.files import Json, PathLike
from sarsa_gym.util.tables import write_csv
from sarsa_gym.util.wrappers import Member
from sarsa_gym.values.table import Table
from sarsa_gym.viz import charts, text
from sarsa_gym.viz.names import BLACKJACK, Names

if TYPE_CHECKING:
    import pandas

_TABLE_ROWS = 15


class Policy(Mapping[Member, Member]):
    """Maps each observation learned from to its greedy action. Later learning does not change it.

    An observation can be given in any form, such as a tuple, a list or an array. A graph's state
    can also be given by name, and its action is then a name too.
    """

    logs: Mapping[str, int] = MappingProxyType({})  # As the agent's.

    def __init__(
        self,
        spaces: tuple[Description, Description],
        observations: Sequence[Member],
        columns: Ints,
        q: Floats,
        visits: Ints | None,
        names: Names,
    ) -> None:
        self._states, self._actions = Observations(spaces[0]), Actions(spaces[1])
        self._observations, self._columns, self._q, self._visits = observations, columns, q, visits
        self._places = {key: n for n, key in enumerate(map(self._states.key, observations))}
        self._names = names

    def __getitem__(self, observation: object) -> Member:
        place, by_name = self._find(observation)
        return self._action_name(place) if by_name else self._action(place)

    def __iter__(self) -> Iterator[Member]:
        return map(self._names.state if self._names.from_log else plain, self._observations)

    def __len__(self) -> int:
        return len(self._observations)

    def value(self, observation: object) -> float:
        """Return the value of the greedy action."""
        return self._value(self._find(observation)[0])

    def visits(self, observation: object) -> int:
        """Return how many steps were learned from here."""
        if self._visits is None:
            raise ValueError("a policy at given observations has no visits")
        return int(self._visits[self._find(observation)[0]])

    def rows(self) -> list[dict[str, Json]]:
        """Return each observation, action, value and visits, and any state_name and action_name."""
        return list(map(self._row, range(len(self))))

    def to_csv(self, path: PathLike) -> None:
        """Write the `rows`, as UTF-8 that a spreadsheet opens."""
        rows = self.rows()
        header = list(rows[0]) if rows else ["observation", "action", "value", "visits"]
        write_csv(path, [header, *(row.values() for row in rows)])

    def to_dataframe(self) -> "pandas.DataFrame":
        """Return the `rows` as a pandas DataFrame."""
        try:
            import pandas
        except ModuleNotFoundError:
            raise ImportError("to_dataframe needs pandas: run `pip install pandas`") from None
        return pandas.DataFrame(self.rows())

    def text(self, for_all: str = "to_csv writes them all") -> str:
        """Show it in the way that suits its task. `for_all` says how to see what does not fit."""
        layout = self._names.layout
        if not self:
            return "The agent has not learned from any observation yet."
        if isinstance(layout, GridLayout):
            return text.policy_grid(layout, self.get, for_all)
        if self._names.stock == BLACKJACK:
            return charts.blackjack(self.get)
        if isinstance(layout, GraphLayout) or (self._names.from_log and self._names.states):
            lines = list(islice(self._q_lines(), text.MAX_ROWS + 1))
            more = f"... {len(self):,} states in all; {for_all}"
            return "\n".join(lines[: text.MAX_ROWS] + [more] * (len(lines) > text.MAX_ROWS))
        return self._table(for_all)

    def __repr__(self) -> str:
        return self.text()

    def _find(self, observation: object) -> tuple[int, bool]:
        """Return an observation's place, and whether to answer with a name."""
        names = self._names
        if not (names.from_log and names.states):
            with suppress(ValueError, KeyError):
                return self._places[self._states.key(observation)], names.from_log
        with suppress(TypeError, KeyError):
            return self._places[names.numbers[plain(observation)]], True
        raise KeyError(observation)

    def _action(self, place: int) -> Member:
        return self._actions[int(self._columns[place])]

    def _action_name(self, place: int) -> object:
        return self._names.action(self._observations[place], self._action(place))

    def _value(self, place: int) -> float:
        return float(self._q[place, self._columns[place]])

    def _row(self, place: int) -> dict[str, Json]:
        names, observation = self._names, self._observations[place]
        state, action = names.state(observation), self._action_name(place)
        row = {"observation": state, "action": action, "value": self._value(place)}
        if self._visits is not None:
            row["visits"] = int(self._visits[place])
        if self._names.from_log:
            return row
        row |= {"observation": plain(observation), "action": plain(self._action(place))}
        if names.states or state != row["observation"]:
            row["state_name"] = state
        return row | {"action_name": action} if names.actions or names.layout else row

    def _q_lines(self) -> Iterator[str]:
        names = self._names
        for place, observation in enumerate(self._observations):
            for column in np.flatnonzero(self._q[place] > -np.inf).tolist():
                action, chosen = self._actions[column], column == self._columns[place]
                if chosen or names.offers(observation, action):
                    pair = f"{names.state(observation)}, {names.action(observation, action)}"
                    line = f"Q({pair}) = {self._q[place, column]:.2f}" + "  <- greedy" * int(chosen)
                    yield text.printable(line)

    def _table(self, for_all: str) -> str:
        shown, note = np.arange(min(len(self), _TABLE_ROWS)), ""
        if len(self) > _TABLE_ROWS:
            which = "first"
            if self._visits is not None:
                shown, which = np.argsort(-self._visits, kind="stable")[shown], "most visited"
            note = f"\n(the {_TABLE_ROWS} {which} of {len(self):,} observations; {for_all})"
        rows = [self._row(place) for place in shown.tolist()]
        for row in rows:
            row["action"] = row.pop("action_name", row["action"])
            if "state_name" in row:
                row["observation"] = f"{row['observation']} ({row.pop('state_name')})"
        return text.table(rows) + note


def names_of(encoder: Encoder, env: object) -> Names:
    """Return the names of an agent's task: its env's or, with none, its log's."""
    if env is not None:
        return Names.of(env)
    logged = encoder.log_names
    return Names(logged.states.names, logged.actions.names, from_log=True) if logged else Names()


def read_off(
    predictor: Predictor, names: Names, at: Iterable[object] | None, *, lacks_visits: bool
) -> Policy:
    """Return an agent's policy. If it `lacks_visits`, a value that has moved counts as one."""
    encoder, values = predictor.encoder, predictor.values
    states, actions, visits = encoder.observations, encoder.actions, None
    if at is not None:
        logged = encoder.log_names or LogNames()
        asked = {states.checked(logged.states.number(each)): each for each in at}
        observations = list(map(states.codec.member, asked))
        q = np.array(list(map(predictor.q_values, asked.values())))
    elif isinstance(values, Table) and isinstance(states, Numbering):
        rows = len(states)
        q, visits = values.q.array[:rows], np.array(values.visits[:rows])
        learned = visits > 0
        if lacks_visits:
            learned |= (np.isfinite(q) & (q != values.initial)).any(axis=1)
        observations = states.observation(np.flatnonzero(learned).tolist())
        q, visits = q[learned], visits[learned]
    else:
        raise ValueError("features keep no list of observations; give some, as in policy(at=[...])")
    columns: Ints = np.zeros(0, int)
    if observations:
        batch = states.codec.stack(observations)
        columns = predictor.columns(batch, None, deterministic=True)[0]
    spaces = states.space, actions.space
    return Policy(spaces, observations, columns, q, visits, names)
