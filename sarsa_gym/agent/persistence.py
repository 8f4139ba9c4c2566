"""Saving, copying and pickling an agent. `saving/` has the file format."""

from contextlib import suppress
from typing import TypeAlias

import numpy as np

from sarsa_gym.agent.base import AnyEnv, BaseAgent
from sarsa_gym.agent.saving import storage
from sarsa_gym.kernels.registry import Arrays
from sarsa_gym.logs.names import NOTE, LogNames
from sarsa_gym.util import checks
from sarsa_gym.util.files import PathLike, replacing
from sarsa_gym.values.features.function import Features

_Pickled: TypeAlias = tuple[Arrays, AnyEnv | None, object]  # The last is a user's features.


class SavableAgent(BaseAgent):
    """Turns into plain arrays, and back."""

    def save(self, path: PathLike) -> None:
        """Write the agent to one `.npz` file. If that fails, an earlier file stays whole."""
        with self.runner.at_rest():
            arrays = self._packed()
            with replacing(path) as file:
                (np.savez if self.has_table else np.savez_compressed)(file, **arrays)

    def __getstate__(self) -> _Pickled:
        with self.runner.at_rest():
            arrays = {name: array.copy() for name, array in self._packed().items()}
        features = self.settings.features
        return arrays, self._env, features if isinstance(features, Features) else None

    def __setstate__(self, state: _Pickled) -> None:
        arrays, env, features = state
        header = storage.header_of(arrays)
        saved = storage.with_features(header["settings"], features)
        spaces = header["observation_space"], header["action_space"]
        self._set_up(spaces, self.make_settings(**saved), checks.seed(header["seed"]))
        storage.unpack(header, arrays, self.rule, self.runner, self._own_loop, self._predictor.rng)
        self.notes, self._first_format = dict(header["notes"]), header.get("first_format", 1)
        self.logs = dict(header.get("logs", {}))
        if NOTE in self.notes:
            self.encoder.log_names = LogNames(**self.notes[NOTE])
        if env is not None:
            self.env = env

    def _packed(self) -> Arrays:
        """Return a saved file's arrays, which are views of the agent's own."""
        header = {"algorithm": self.algorithm, "seed": self.seed, "notes": self.notes}
        header |= {"settings": self.settings.to_data(), "first_format": self._first_format}
        header["logs"] = self.logs
        if (names := self.encoder.log_names) and isinstance(self.notes, dict):
            header["notes"] = self.notes | {NOTE: names.to_data()}  # A user may have emptied them.
        with suppress(ValueError):  # A model that is too large to solve is still worth saving.
            self._refresh()
        return storage.pack(header, self.runner, self._own_loop, self._predictor.rng)
