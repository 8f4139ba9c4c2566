"""A folder of finished jobs. Each file is named by a digest of all that its result depends on."""

import functools
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import astuple
from pathlib import Path
from typing import Any

import numpy as np

from sarsa_gym.agents.gym_task import GymTask
from sarsa_gym.agents.table import Table
from sarsa_gym.core.digests import PACKAGE, Digest
from sarsa_gym.core.files import PathLike, replacing
from sarsa_gym.core.protocol import Step
from sarsa_gym.spaces import descriptions
from sarsa_gym.studies.jobs import Job, Setup
from sarsa_gym.studies.results import Chunk

_PROBE_STEPS = 500


class Store:
    """Keeps and finds the results of one study's jobs."""

    def __init__(self, folder: PathLike, setup: Setup) -> None:
        self._folder = Path(folder) / "runs"
        self._folder.mkdir(parents=True, exist_ok=True)
        task: Any = setup.model
        if setup.factory:
            env = setup.factory()
            task = _digest((setup.factory, env)), list(_probe(env, setup.reset_options))
        self._setup = _digest(
            (_own_source(), task, setup.budget, setup.reset_options, bool(setup.judge))
        )
        self._arms: dict[str, str] = {}

    def get(self, job: Job) -> Chunk | None:
        """Return a job's result if it is here, and whole."""
        try:
            with self._path(job).open("rb") as file, np.load(file) as arrays:
                return Chunk(**arrays)
        except (OSError, ValueError, TypeError, EOFError, zipfile.BadZipFile):
            return None

    def put(self, job: Job, chunk: Chunk) -> None:
        """Keep a job's result."""
        with replacing(self._path(job)) as file:
            np.savez(file, **vars(chunk))

    def _path(self, job: Job) -> Path:
        arm = job.arm.value
        if arm.label not in self._arms:
            settings = arm.algorithm.make_settings(**arm.settings)
            self._arms[arm.label] = _digest((arm.algorithm, settings))
        return self._folder / f"{_digest((self._setup, self._arms[arm.label], job.seeds))}.npz"


@functools.cache
def _own_source() -> list[bytes]:
    package = Path(__file__).parent.parent
    files = sorted(
        file for part in ("agents", "studies") for file in (package / part).rglob("*.py")
    )
    return [file.read_bytes() for file in files]


def _probe(env: Any, options: dict[str, Any] | None) -> Iterator[Any]:
    """Yield a seeded random trajectory, which shows changes that the env's attributes hide."""
    table, rng = Table(*descriptions.describe_env(env), 0.0), np.random.default_rng(0)
    task, step = GymTask.of(env, table, True, options), Step(terminated=True)
    task.seed(0)
    with suppress(ValueError):  # If the fault matters, a run reports it, with its label and seed.
        for _ in range(_PROBE_STEPS):
            step.state = task.reset() if step.terminated or step.truncated else step.next_state
            step.action = int(rng.choice(table.masks.legal[step.state]))
            task.step(step)
            yield astuple(step)
    yield list(table.known)


def _digest(value: Any) -> str:
    return Digest(value, skip=[PACKAGE]).text
