"""`compare`: checks its arguments, and shares the studies out among workers."""

import copy
import dataclasses
import inspect
import math
import numbers
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from trimtab import logging
from trimtab.analysis.estimates import Estimate
from trimtab.comparison.entry import Entry, at_verbosity
from trimtab.comparison.result import BASELINE, Comparison, Row, Run, row_of
from trimtab.execution.attempt import Objective
from trimtab.history import FrozenTrial, StudyDirection
from trimtab.samplers import RandomSampler, Sampler
from trimtab.seeds import checked_seed
from trimtab.space.distributions import is_number
from trimtab.storage import InMemoryStorage, StorageLike, open_storage
from trimtab.study import create_study, load_study
from trimtab.study.options import Options
from trimtab.study.shortcuts import sorted_options

_MOST_SEEDS = 10_000
_SET_HERE = {"self", "func", "sampler", "seed", "load_if_exists", "total_trials", "show_progress_bar", "directions"}


def compare(
    objective: Objective,
    samplers: Mapping[str, Any] | Sequence[Any],
    seeds: int | Iterable[int] = 5,
    n_trials: int = 30,
    *,
    n_jobs: int | None = None,
    storage: StorageLike = None,
    study_name: str = "compare",
    held_out: Callable[[FrozenTrial], Any] | None = None,
    baseline: float | Mapping[str, Any] | Objective | None = None,
    **options: Any,
) -> Comparison:
    """Run a study for each sampler and seed, and say whether the samplers differ by more than noise.

    Args:
        objective: As for `Study.optimize`, with one value.
        samplers: By name, each a sampler, its class, or a function that makes one and may take `seed`.
        seeds: How many, or which.
        n_trials: The length of each study.
        n_jobs: How many studies run at once, or -1 for one a core. A study runs one trial at a time.
        storage: Keeps the studies, so that the same call goes on where it stopped, or adds to what is there.
        study_name: The start of the studies' names, which are like ``compare/tpe/0``.
        held_out: Scores a study's best trial on data that the search did not see, in the objective's direction.
        baseline: The untuned model: its value, its parameters, or an objective of its own.
        options: Keywords of `create_study` and `Study.optimize`, such as `direction`, `space` and `catch`.

    >>> from trimtab.samplers import AutoSampler
    >>> def objective(trial):
    ...     return sum((trial.suggest_float(name, -1, 1) - 0.3) ** 2 for name in "xyz")
    >>> compare(objective, {"random": RandomSampler, "auto": AutoSampler}, seeds=6, n_trials=15).winner
    'auto'
    """
    if not callable(objective):
        raise TypeError(f"compare() takes the objective first and then the samplers, but got {objective!r} first")
    if not callable(held_out) and held_out is not None:
        raise TypeError(f"held_out must be a function of a trial, not {held_out!r}")
    if not isinstance(n_trials, numbers.Integral) or n_trials < 1:
        raise ValueError(f"n_trials must be a whole number from 1 up, not {n_trials!r}")
    for_study, for_run = _sorted_options(options)
    workers = int(Options({"n_jobs": n_jobs}).placement.workers)
    named, seeds = _named(samplers), _listed_seeds(seeds)
    if BASELINE in named and baseline is not None:
        raise ValueError(f"No sampler can be named {BASELINE!r} beside baseline=")

    def entry(name: str, seed: int, sampler: Sampler) -> Entry:
        full_name = f"{study_name}/{name}/{seed}"
        return Entry(name, seed, full_name, objective, sampler, n_trials, held_out, for_study, for_run)

    # Seed by seed, so that an interrupted comparison is a fair one of fewer seeds.
    entries = []
    for seed in seeds:
        entries += _as_baseline(entry(BASELINE, seed, RandomSampler()), baseline)
        entries += [entry(name, seed, _made(name, given, seed)) for name, given in named.items()]
    direction = _checked_direction(entries[: len(entries) // len(seeds)])
    opened = None if storage is None else open_storage(storage)
    _check_stored(entries, opened)

    def result(runs: list[Run]) -> Comparison:
        if is_number(baseline):
            row = Row(BASELINE, Estimate.of([baseline]), None, Estimate.of([]), [])
        else:
            row = row_of(BASELINE, [run for run in runs if run.name not in named])
        return Comparison(direction, [run for run in runs if run.name in named], None if baseline is None else row)

    finished: list[Run] = []
    try:
        _run_despite_a_crash(entries, workers, opened, for_run, finished)
    except BaseException:
        if result(finished).runs:
            logging.logger.warning("Stopped after %d of %d studies.\n%s", len(finished), len(entries), result(finished))
        raise
    return result(finished)


def _sorted_options(options: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    if "directions" in options:
        raise ValueError("compare() ranks samplers by one objective. Give direction=")
    return sorted_options("compare", options, _SET_HERE, inspect.signature(compare).parameters)


def _named(samplers: Any) -> dict[str, Any]:
    if not isinstance(samplers, Mapping | list | tuple) or not samplers:
        raise TypeError(f'samplers must be a dict such as {{"tpe": trimtab.samplers.TPESampler}}, not {samplers!r}')
    if isinstance(samplers, Mapping):
        named = {str(name): given for name, given in samplers.items()}
    else:
        named = {getattr(given, "__name__", type(given).__name__): given for given in samplers}
    if len(named) < len(samplers):
        raise ValueError("Two samplers have the same name. Give a dict, with a name for each")
    return named


def _listed_seeds(seeds: Any) -> list[int]:
    if isinstance(seeds, numbers.Integral):
        seeds = range(min(int(seeds), _MOST_SEEDS + 1))
    listed = [checked_seed(seed) for seed in seeds] if isinstance(seeds, Iterable) else []
    if not 0 < len({*listed} - {None}) == len(listed) <= _MOST_SEEDS:
        raise ValueError(f"seeds must be a count from 1 to {_MOST_SEEDS:,}, or a list of different whole numbers")
    return listed  # type: ignore[return-value]


def _made(name: str, given: Any, seed: int) -> Any:
    """A sampler's own seed would take the place of the study's, and make every study the same."""
    if callable(given) and "seed" in inspect.signature(given).parameters:
        sampler = given(seed=seed)
    else:
        sampler = given() if callable(given) else copy.deepcopy(given)
        if hasattr(sampler, "reseed_rng"):  # Optuna's keep their seed out of reach
            sampler.reseed_rng()
    if sampler is None:
        raise TypeError(f"{name!r} must be a sampler or its class, such as trimtab.samplers.AutoSampler, not None")
    if getattr(sampler, "seed", None) in (None, seed):
        return sampler
    if not dataclasses.is_dataclass(sampler):
        raise ValueError(f"Sampler {name!r} has a seed of its own. Give a function that takes seed= and makes one")
    return dataclasses.replace(sampler, seed=seed)  # type: ignore[type-var]


def _as_baseline(entry: Entry, baseline: Any) -> list[Entry]:
    """A study of one trial, which nothing stops early."""
    if baseline is None or (is_number(baseline) and math.isfinite(baseline)):
        return []
    if not (callable(baseline) or isinstance(baseline, Mapping)):
        raise TypeError(f"baseline must be a finite number, a dict of parameters or an objective, not {baseline!r}")
    kept = {"direction", "metric"} | (set() if callable(baseline) else {"space"})
    for_study = {name: value for name, value in entry.for_study.items() if name in kept}
    own = {"objective": baseline} if callable(baseline) else {"params": baseline}
    return [dataclasses.replace(entry, n_trials=1, for_study=for_study, **own)]


def _checked_direction(entries: list[Entry]) -> StudyDirection:
    """Makes each kind of study in memory, so that a mistake in the last is not found hours from now."""
    studies = [create_study(study_name=one.study_name, sampler=one.sampler, **one.for_study) for one in entries]
    return studies[0].direction


def _check_stored(entries: list[Entry], storage: StorageLike) -> None:
    stored = open_storage(storage).studies()
    for entry in entries:
        if entry.study_name not in stored:
            continue
        study = load_study(study_name=entry.study_name, storage=storage)
        settings = study._journal.history.settings
        expected = create_study(sampler=entry.sampler, **entry.for_study)._journal.read().settings
        changed = [key for key in ("sampler", "directions") if settings[key] != expected[key]]
        if entry.params is not None and study.trials:
            fresh = create_study(**entry.for_study)
            fresh.enqueue_trial(entry.params)
            changed += ["values"] if fresh._journal.read().queued[0] != study._journal.history.queued.get(0) else []
        if changed:
            raise ValueError(
                f"Study {entry.study_name!r} differs from this call in its {' and '.join(changed)}. "
                "Give compare() another study_name=, or delete that study."
            )


def _run_despite_a_crash(
    entries: list[Entry], workers: int, storage: Any, for_run: dict[str, Any], finished: list[Run]
) -> None:
    """A second process for every study costs time and memory, so trials get one only once they have shown the need."""
    from joblib.externals.loky.process_executor import TerminatedWorkerError

    try:
        _run_all(entries, workers, storage, for_run, finished)
    except TerminatedWorkerError:
        if for_run.get("backend") is not None:
            raise
        logging.logger.warning("A study's process died. The unfinished studies go on with backend='processes'.")
        for_run["backend"] = "processes"
        _run_all(entries, workers, storage, for_run, finished)


def _run_all(entries: list[Entry], workers: int, storage: Any, for_run: dict[str, Any], finished: list[Run]) -> None:
    """Runs those after the `finished` ones, and adds to that list."""
    import joblib

    backend, halted = for_run.get("backend"), threading.Event()
    # A cluster's client cannot leave this process, and nor can a storage in its memory.
    uses_threads = workers > 1 and (backend not in (None, "processes") or isinstance(storage, InMemoryStorage))
    if workers > 1 and for_run.get("gpus_per_trial") and backend in (None, "processes"):
        raise ValueError("Studies that run at once cannot share out GPUs. Leave n_jobs out, or use a Dask Client")
    if uses_threads:
        for_run["callbacks"] = [*for_run["callbacks"], lambda study, trial: halted.is_set() and study.stop()]
    # One line a study takes the place of the studies' own progress, unless every trial is wanted.
    verbosity, progress = logging.get_verbosity(), logging.get_logger("trimtab.comparison")
    progress.setLevel(verbosity)
    quiet = verbosity if verbosity <= logging.DEBUG else max(verbosity, logging.WARNING)
    pool = joblib.Parallel(
        min(workers, len(entries)),
        backend="threading" if uses_threads else "loky",
        return_as="generator",
        batch_size=1,
        max_nbytes=None,
    )
    try:
        with at_verbosity(quiet):
            for run in pool(joblib.delayed(entry.run)(storage, quiet) for entry in entries[len(finished) :]):
                finished.append(run)
                name = logging.printable(run.name)
                progress.info("%d/%d: %s, seed %d, gave %.6g", len(finished), len(entries), name, run.seed, run.value)
    finally:
        halted.set()
