"""Studies: many seeds of many agents, aggregated as they finish."""

from collections.abc import Callable, Mapping
from concurrent.futures import Executor
from contextlib import closing

import numpy as np

from sarsa_gym.algorithms.prediction.agent import PredictingAgent
from sarsa_gym.envs import pacing
from sarsa_gym.experiments.evaluation.sampled import DEFAULT_CUTOFF
from sarsa_gym.experiments.studies import pools
from sarsa_gym.experiments.studies.batch import curve_points
from sarsa_gym.experiments.studies.chunks import Totals
from sarsa_gym.experiments.studies.configurations import expand
from sarsa_gym.experiments.studies.evaluation_schedule import EvaluationSchedule
from sarsa_gym.experiments.studies.jobs import Job, Pickled, chunk_size
from sarsa_gym.experiments.studies.results import StudyResult
from sarsa_gym.experiments.studies.setups import Setup
from sarsa_gym.experiments.studies.store import Store
from sarsa_gym.kernels import compiling
from sarsa_gym.runner.budget import Budget, progress_bar
from sarsa_gym.util import checks
from sarsa_gym.util.files import PathLike
from sarsa_gym.util.wrappers import Env, Info

_MAX_RESULTS = 100_000_000  # Of runs, and of points on curves, over all labels.


def study(
    env: PathLike | Callable[[], Env],
    agents: Mapping[str, Mapping[str, object]],
    *,
    runs: int,
    episodes: int | None = None,
    steps: int | None = None,
    seed: int | None = 0,
    workers: int | None = None,
    executor: Executor | None = None,
    env_args: Mapping[str, object] | None = None,
    max_episode_steps: int | None = None,
    reset_options: Info | None = None,
    exact: bool = False,
    evaluate: int | None = None,
    checkpoints: int = 1,
    optimal: bool = False,
    output: PathLike | None = None,
    progress: bool = False,
) -> StudyResult:
    """Train each agent from `runs` seeds. Results do not depend on where or how the runs happen.

    A script needs no `__main__` guard, and lambdas are fine. A run that fails stops the study, and
    the error names its label and seed.

    Args:
        env: An id, a task file's path, or a function that makes an env. If it takes `task_seed`,
            each run gives it its own.
        agents: Maps a label to settings, with "algorithm" among them. A list of values is a sweep.
        runs: The number of seeds, which all labels share.
        episodes: Each run's budget, as in `learn`.
        steps: The other kind of budget.
        seed: Fixes the list of seeds. More runs extend that list.
        workers: How many cores to use, by default all. With `executor`, how many it has.
        executor: Runs the jobs in place of this machine's threads or processes.
        env_args: Keyword arguments for the env.
        max_episode_steps: As in `learn`.
        reset_options: As in `learn`.
        exact: Also compute each final policy's exact return or, for TD, its values' error over
            the states that can come up. The model must be known. The result has the `optimum`.
        evaluate: Also play each final greedy policy for this many episodes.
        checkpoints: How many times in a run to do those two. The last is at its end.
        optimal: Also count how often the action played is optimal at the agent's gamma, where not
            all are. It needs a known model, and a table.
        output: A folder that keeps finished work, from which the same study resumes.
        progress: Whether to show a progress bar.
    """
    budget = Budget.checked(episodes, steps, max_episode_steps)
    runs = checks.integer("runs", runs)
    workers = None if workers is None else checks.integer("workers", workers)
    configurations = expand(agents)
    schedule = EvaluationSchedule.checked(exact, evaluate, checkpoints, optimal, budget)
    predicting = {issubclass(each.algorithm, PredictingAgent) for each in configurations.values()}
    if True in predicting and (schedule.episodes or (schedule.exact and False in predicting)):
        raise ValueError("td has no greedy policy to score; study it alone, with exact=True")
    sizes = {"runs": runs, "episodes": curve_points(budget)}
    for name, count in (sizes | {"runs times checkpoints": runs * schedule.count}).items():
        if count * len(configurations) > _MAX_RESULTS:
            raise ValueError(
                f"{name} times labels is {count * len(configurations):,}, and the limit is "
                f"{_MAX_RESULTS:,}; use fewer" + (", or a budget of steps" * (name == "episodes"))
            )
    setup = Setup.of(env, dict(env_args or {}), budget, reset_options, schedule)
    place = _place(setup, runs * len(configurations))
    if (compiled := place == "threads") and setup.draw:
        place = "processes"  # Making a task for each run holds Python's lock.

    # Under 10^15, so that a spreadsheet keeps every digit of a seed.
    seeds = np.random.default_rng(checks.seed(seed)).integers(10**15, size=runs)
    size, pickled = chunk_size(runs, budget), Pickled(setup)
    jobs = [
        Job(pickled, sent, seeds[first : first + size], compiled)
        for sent in map(Pickled, configurations.values())
        for first in range(0, runs, size)
    ]
    store = Store(output, setup, configurations.values()) if output is not None else None
    totals = {label: Totals() for label in configurations}
    with (
        progress_bar(runs * len(configurations), "run", shown=progress) as show,
        closing(pools.run_jobs(jobs, place, workers, executor, store)) as chunks,
    ):
        done = 0
        for job, chunk in zip(jobs, chunks, strict=True):
            totals[job.configuration.value.label].add(chunk)
            show(done := done + len(job.seeds))
    listed, evaluator = seeds.tolist(), setup.evaluator
    per_step = not any(total.episodes for total in totals.values())
    outcomes = {
        label: totals.pop(label).outcome(
            configuration,
            listed,
            budget,
            per_step=per_step,
            exact_per_step=bool(evaluator and evaluator.per_step),
        )
        for label, configuration in configurations.items()
    }
    if schedule.exact and True in predicting:
        return StudyResult(outcomes, budget.unit, compiled, None, "error")
    tasks = (setup.of_run(seed).evaluator for seed in listed[: None if setup.draw else 1])
    optima = [task.optimal_return() for task in tasks if task] if schedule.exact else []
    return StudyResult(outcomes, budget.unit, compiled, float(np.mean(optima)) if optima else None)


def _place(setup: Setup, runs: int) -> pools.Place:
    if setup.model is None:
        return "processes"
    reason = pacing.why_plain(*setup.model, setup.budget, runs)
    episodes = setup.schedule.episodes * setup.schedule.count
    if reason == compiling.TOO_SHORT and episodes:
        # A greedy policy that loops plays each episode to the cut-off.
        cutoff = min(setup.budget.max_episode_steps, DEFAULT_CUTOFF)
        reason = pacing.why_plain(*setup.model, Budget(episodes, checks.UNLIMITED, cutoff), runs)
    return "threads" if reason is None else "here" if reason == compiling.TOO_SHORT else "processes"
