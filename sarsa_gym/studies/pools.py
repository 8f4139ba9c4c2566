"""Hands a study's jobs to an executor, and takes the results back in order."""

import signal
import threading
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent import futures
from concurrent.futures import Executor, Future
from contextlib import ExitStack
from typing import Literal, TypeAlias

from sarsa_gym.studies.jobs import Job, run_job
from sarsa_gym.studies.results import Chunk
from sarsa_gym.studies.store import Store

# Compiled code releases the GIL, so threads suit it. Python code needs processes.
Path: TypeAlias = Literal["inline", "compiled", "processes"]
_JOBS_PER_WORKER = 8  # Bounds the memory of results that wait for an earlier, slower job.
_ASSUMED_WORKERS = 16


def run_jobs(
    jobs: Sequence[Job],
    path: Path,
    workers: int | None,
    executor: Executor | None,
    store: Store | None,
) -> Generator[Chunk, None, None]:
    """Yield each job's result in order. `store` gets each new one as soon as it is finished."""
    with ExitStack() as cleanup:
        submit, window = _open(cleanup, path, workers, executor)
        ready: dict[int, Chunk] = {}
        running: dict[Future[Chunk], int] = {}
        if executor is not None:  # Ours are shut down instead.
            cleanup.callback(lambda: [future.cancel() for future in running])
        to_start = deque(enumerate(jobs))
        for wanted in range(len(jobs)):
            while to_start and len(ready) + len(running) < window:
                number, job = to_start.popleft()
                if store and (kept := store.get(job)):
                    ready[number] = kept
                else:
                    running[submit(job)] = number
            while wanted not in ready:
                # The time-out lets Ctrl-C through on Windows.
                for future in futures.wait(running, 0.5, futures.FIRST_COMPLETED).done:
                    number = running.pop(future)
                    ready[number] = future.result()
                    if store:
                        store.put(jobs[number], ready[number])
            yield ready.pop(wanted)


def _open(
    cleanup: ExitStack, path: Path, workers: int | None, executor: Executor | None
) -> tuple[Callable[[Job], Future[Chunk]], int]:
    if executor is not None:
        return lambda job: executor.submit(run_job, job), _JOBS_PER_WORKER * (
            workers or _ASSUMED_WORKERS
        )
    if path == "inline" or workers == 1:
        return _run_here, 1
    import loky

    workers = workers or loky.cpu_count()
    if path == "compiled":
        stop, threads = threading.Event(), futures.ThreadPoolExecutor(workers)
        cleanup.callback(threads.shutdown, cancel_futures=True)
        cleanup.callback(stop.set)
        return lambda job: threads.submit(run_job, job, stop), _JOBS_PER_WORKER * workers
    # loky's workers need no `if __name__ == "__main__"`, so scripts and notebooks just work.
    processes = loky.ProcessPoolExecutor(workers, initializer=_ignore_ctrl_c)
    cleanup.callback(processes.shutdown, kill_workers=True)
    return lambda job: processes.submit(run_job, job), _JOBS_PER_WORKER * workers


def _run_here(job: Job) -> Future[Chunk]:
    future: Future[Chunk] = Future()
    future.set_result(run_job(job))
    return future


def _ignore_ctrl_c() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent stops the workers.
