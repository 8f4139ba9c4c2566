"""A folder of finished jobs. Each file is named by a hash of all that its result depends on."""

import dataclasses
import warnings
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from sarsa_gym.algorithms.sarsa import Sarsa
from sarsa_gym.experiments.studies.batch import curve_points
from sarsa_gym.experiments.studies.chunks import Chunk
from sarsa_gym.experiments.studies.configurations import Configuration
from sarsa_gym.experiments.studies.fingerprints import fingerprint, installation
from sarsa_gym.experiments.studies.jobs import Job
from sarsa_gym.experiments.studies.setups import Setup, close
from sarsa_gym.util.files import PathLike, read_arrays, replacing

_TRIAL_STEPS = 500


class Store:
    """Keeps and finds the results of one study's jobs, if it can tell for certain what they are."""

    def __init__(
        self, folder: PathLike, setup: Setup, configurations: Iterable[Configuration]
    ) -> None:
        self._folder = Path(folder) / "runs"
        self._folder.mkdir(parents=True, exist_ok=True)
        self._keys: dict[str, str] = {}
        try:
            shared = installation(), _identify(setup)
            if setup.factory and _identify(setup) != shared[1]:
                raise ValueError("two envs differ after the same seed; draw only from np_random")
            for each in configurations:
                settings = each.algorithm.make_settings(**each.settings)
                self._keys[each.label] = fingerprint((shared, each.algorithm, settings))
        except Exception as reason:  # A user's objects can fail to pickle in any way.
            self._keys.clear()
            warnings.warn(
                f"this study cannot be resumed from {folder}, as its env or agents cannot be "
                f"identified for certain: {reason}",
                stacklevel=3,
            )

    def get(self, job: Job) -> Chunk | None:
        """Return a job's result if it is here, and whole."""
        try:
            chunk = Chunk(**read_arrays(self._path(job))) if self._keys else None
        except (OSError, ValueError, TypeError):
            return None
        return chunk if chunk and _fits(chunk, job) else None

    def put(self, job: Job, chunk: Chunk) -> None:
        """Keep a job's result."""
        if self._keys:
            with replacing(self._path(job)) as file:
                np.savez(file, **vars(chunk))

    def _path(self, job: Job) -> Path:
        key = self._keys[job.configuration.value.label], job.seeds.tobytes()
        return self._folder / f"{fingerprint(key)}.npz"


def _identify(setup: Setup) -> str:
    rest = setup.budget, setup.reset_options, setup.schedule, setup.draw
    if setup.model:
        mdp, limit = setup.model
        return fingerprint(([getattr(mdp, f.name) for f in dataclasses.fields(mdp)], limit, rest))
    with ExitStack() as cleanup:
        played, fresh = envs = setup.make_env(), setup.make_env()
        for env in envs:
            cleanup.callback(close, env)
        # A seeded trial shows changes outside Python's objects, such as in a file that step reads.
        agent = Sarsa(played, alpha=0.5, epsilon=1, seed=0)
        returns = agent.learn(steps=_TRIAL_STEPS, reset_options=setup.reset_options).returns
        fresh.reset(seed=0, options=setup.reset_options)
        learned = agent.__getstate__()[0]  # What `save` writes: not every agent has a table.
        return fingerprint((setup.factory, fresh, returns, learned, rest))


def _fits(chunk: Chunk, job: Job) -> bool:
    """Say whether `job` could have given `chunk`. Only an exact return can be NaN or infinite."""
    setup, runs = job.setup.value, len(job.seeds)
    curves = 2 + (setup.budget.unit == "step") + setup.schedule.optimal, curve_points(setup.budget)
    per_run = *[(runs,)] * 4, (runs * setup.schedule.optimal,)
    shapes = curves, curves, *per_run, *(blank.shape for blank in setup.schedule.blank(runs))
    counts = chunk.episodes, chunk.steps, chunk.truncated, chunk.greedy_lengths
    finite = chunk.mean, chunk.squares, chunk.run_means, chunk.greedy_returns, chunk.optimal_shares
    return (
        [(array.shape, array.dtype.kind) for array in vars(chunk).values()]
        == list(zip(shapes, "fffiiiffff", strict=True))
        and all(np.isfinite(array).all() for array in finite)
        and all((array >= 0).all() for array in (chunk.squares, *counts))
    )
