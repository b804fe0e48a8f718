"""The study, as users see it."""

import copy
import numbers
import pickle
import secrets
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from trimtab.execution.attempt import Objective, Outcome, Task
from trimtab.execution.results import Goal
from trimtab.execution.trial import Trial
from trimtab.history import FrozenTrial, TrialState
from trimtab.history.events import ASK_RUN, Configured, is_asked
from trimtab.logging import warn
from trimtab.samplers import AutoSampler, BaseSampler, Sampler
from trimtab.schedulers import AutoPruner, Scheduler
from trimtab.space import Categorical, Space
from trimtab.space.labels import ObjectLabel
from trimtab.storage import Storage, StorageLike, open_storage
from trimtab.stored import SAMPLERS
from trimtab.study import adding, confirming, rounds
from trimtab.study.constraints import required_function
from trimtab.study.desk import Desk
from trimtab.study.finding import find_study
from trimtab.study.foreign import adapted, as_given
from trimtab.study.journal import Journal
from trimtab.study.liveness import fail_dead_trials
from trimtab.study.loop import Run
from trimtab.study.options import Callback, Catch, Options
from trimtab.study.settings import reconfigure, settings_from, stored_scheduler
from trimtab.study.view import StudyView

if TYPE_CHECKING:
    from trimtab.analysis.confirmation import Confirmation


class Study(StudyView):
    """A search and its trials. Get one from `create_study` or `load_study`."""

    def __init__(
        self,
        study_name: str | None,
        storage: Journal | StorageLike,
        sampler: Sampler | None = None,
        pruner: Scheduler | None = None,
    ) -> None:
        if isinstance(storage, Journal):
            self.study_name, journal = str(study_name), storage
        else:
            opened = open_storage(storage)
            self.study_name, study_id = find_study(opened, study_name)
            journal = Journal(opened, study_id)
            reconfigure(journal, self.study_name, settings_from(sampler=sampler, pruner=pruner), sampler)
        self._journal = journal
        sampler = adapted(sampler) or SAMPLERS.from_json(journal.read().settings["sampler"])
        scheduler = adapted(pruner) or stored_scheduler(journal.history)
        self._unstored = {name for name, method in (("sampler", sampler), ("scheduler", scheduler)) if method is None}
        self._desk = Desk(self, journal, sampler or AutoSampler(), scheduler or AutoPruner())
        self._ask_run = f"{ASK_RUN}-{secrets.token_hex(4)}"
        self._open: dict[int, Trial] = {}
        self._runs: list[Run] = []
        self._takes_params: Callable[..., Any] | None = None
        """The function given to `minimize` or `maximize`, which takes a dict and not a trial."""
        for parameter in journal.declared.parameters.values() if journal.declared else ():
            for distribution in parameter.distributions:
                self._desk.objects.update(distribution.objects)

    def __reduce__(self) -> tuple[Any, ...]:
        journal = self._journal
        methods = [None if name in self._unstored else getattr(self, name) for name in ("sampler", "scheduler")]
        objects = {label: choice for label, choice in self._desk.objects.items() if _can_pickle(choice)}
        return _reopen, (self.study_name, journal.storage, journal.study_id, journal.declared, methods, objects)

    def __repr__(self) -> str:
        return f"<Study {self.study_name!r}: {len(self._journal.history)} trials in {self._journal.storage}>"

    def optimize(
        self,
        func: Objective,
        n_trials: int | None = None,
        timeout: float | None = None,
        n_jobs: int | None = None,
        catch: Catch = (),
        callbacks: Iterable[Callback] | None = None,
        gc_after_trial: bool = False,
        show_progress_bar: bool | None = None,
        *,
        total_trials: int | None = None,
        backend: Any = None,
        trial_timeout: float | None = None,
        memory_limit: int | str | None = None,
        gpus_per_trial: float | None = None,
        deterministic: bool = False,
        refine: bool = False,
    ) -> None:
        """Run trials until a limit is reached, `stop` is called or the space is exhausted.

        Args:
            func: Takes a `Trial`, and returns a number, one for each direction, or a dict of named metrics.
            n_trials: Run this many more trials.
            timeout: Start no trial after this many seconds.
            n_jobs: How many trials run at once, or -1 for one a core. By default one, or a whole cluster.
            catch: Exceptions that fail a trial without ending the search.
            callbacks: Each is called with the study and a finished trial, once that is stored.
            gc_after_trial: Collect garbage after each trial.
            show_progress_bar: By default there is a bar in a terminal or notebook, and none in a file.
            total_trials: Run until the study holds this many finished trials, interrupted ones aside.
            backend: ``"processes"`` (the default for `n_jobs` above 1), ``"threads"``, or a Dask client.
            trial_timeout: Kill a trial after this many seconds.
            memory_limit: Kill a trial whose processes hold more than this, such as ``"8GB"``.
            gpus_per_trial: Give each trial that many GPUs of its own, or a share of one.
            deterministic: Make a parallel run repeatable: trial n sees only results up to n - `n_jobs`.
            refine: Move, narrow and widen the ranges as results come in, within each parameter's `limits`.

        >>> import trimtab as tt
        >>> study = tt.create_study(seed=0)
        >>> study.optimize(lambda trial: (trial.suggest_int("x", -50, 50) - 7) ** 2, n_trials=20)
        >>> study.best_params
        {'x': 7}
        """
        self._run(func, Options(locals()))

    def _run(self, func: Objective, options: Options, finalists: list[int] | None = None) -> None:
        if not callable(func):
            raise TypeError(f"The objective must be a function, not {func!r}")
        if any(run.thread == threading.get_ident() for run in self._runs):
            raise RuntimeError("optimize cannot be called from the same study's objective or callbacks")
        history = self._journal.read()
        task = Task(func, self._prepare(), Goal.of(history), options.catch, options.gc_after_trial)
        if isinstance(self._desk.sampler, BaseSampler) and not options.deterministic:  # which has its own history
            options.callbacks.insert(0, lambda *_: self._pass_on_results())
        run = Run(self._desk, task, options, finalists)
        self._runs.append(run)
        try:
            run.go()
        finally:
            self._runs.remove(run)

    def confirm(self, objective: Objective, top: int = 5, repeats: int = 5, **options: Any) -> "Confirmation":
        """Run each of the `top` best trials `repeats` more times, and say whether the winner stands out.

        Repeats differ by `Trial.seed`. They are stored as trials, but are never pruned, and never the best.
        The other keywords are those of `optimize` that say where and how trials run.
        """
        from trimtab.analysis.confirmation import confirmation

        with self._journal.reading() as history:
            finalists, first = confirming.finalists(history, top, repeats), len(history)
        if (function := self._takes_params) is objective:
            objective = lambda trial: function(trial.params)  # noqa: E731
        # In turns, so that a run that is cut short has treated all alike.
        self._run(objective, confirming.options_for(options, len(finalists) * repeats), finalists * repeats)
        with self._journal.reading() as history:
            return confirmation(history, finalists, self._desk.objects, first)

    def set_space(self, space: Mapping[str, Any]) -> None:
        """Search these ranges in place of the objective's own, from the next trial on. All results are kept.

        Parameters that are left out go back to their own ranges. No range goes past the parameter's `limits`.
        """
        rounds.set_space(self._journal, space)

    def stop(self) -> None:
        """End `optimize` once its running trials have finished."""
        if not self._runs:
            raise RuntimeError("stop() can only be called while optimize is running")
        for run in self._runs:
            run.stopped = True

    def _pass_on_results(self) -> None:
        """A sampler in Optuna's style expects to hear of each result at once, and may then stop the search."""
        if isinstance(sampler := self._desk.sampler, BaseSampler):
            with self._journal.lock:
                if sampler.take_results(self._journal.history) and self._runs:
                    self.stop()

    def _prepare(self) -> Space | None:
        """Checks that a reopened study has what a file cannot hold, and gives its declared space."""
        history = self._journal.history
        required_function(history, self._desk.sampler)
        self._pass_on_results()
        while self._unstored:
            method = self._unstored.pop()
            warn(
                f"This study used {history.settings[method]['name']}, which cannot be stored. "
                f"It goes on with the default; pass {method}= to keep yours."
            )
        if history.declared is not None and self._journal.declared is None:
            for name, parameter in history.declared.parameters.items():
                choices = [c for d in parameter.distributions if isinstance(d, Categorical) for c in d.choices]
                if parameter.varies or any(isinstance(choice, ObjectLabel) for choice in choices):
                    raise ValueError(
                        f"Parameter {name!r} holds a function or an object, which cannot be stored. Pass the space "
                        "again: create_study(..., space=space, load_if_exists=True)."
                    )
        return history.declared

    def ask(self, fixed_distributions: Mapping[str, Any] | None = None) -> Trial:
        """Start a trial, to be finished with `tell`.

        The parameters of a declared space, and of `fixed_distributions`, are in its `params` at once.
        On an exhausted space this warns, and repeats a point.
        """
        spaces = self._prepare(), Space(fixed_distributions) if fixed_distributions else None
        fail_dead_trials(self._journal)
        job = self._desk.begin(self._ask_run).job
        assert job is not None
        trial = self._open[job.number] = Trial(job._replace(is_asked=True), self._desk)
        for space in filter(None, spaces):
            trial._fill(space)
        return trial

    def tell(
        self, trial: Trial | int, values: Any = None, state: TrialState | None = None, skip_if_finished: bool = False
    ) -> FrozenTrial:
        """Finish a trial, given as itself or by number, with what an objective would return or with a state."""
        number = trial.number if isinstance(trial, Trial | FrozenTrial) else trial
        if not isinstance(number, numbers.Integral):
            raise TypeError(f"tell takes a trial or its number, not {trial!r}")
        with self._journal.lock:
            number, history = int(number), self._journal.read()
            if isinstance(trial, Trial) and history.start_times[number : number + 1] != [trial._job.start_time]:
                raise ValueError(f"Trial {number} belongs to another study, {trial.study!r}")
            if not is_asked(history.running.get(number, ASK_RUN)):
                raise ValueError(f"Trial {number} is run by optimize, so its objective returns the result")
            if skip_if_finished and 0 <= number < len(history) and history.states[number].is_finished():
                return self._desk.record(number)
            required_function(history, self._desk.sampler)
            verdict = Goal.of(history).judge_told(values, state)
            opened = trial if isinstance(trial, Trial) else self._open.get(number)
            whole = state is None or state == TrialState.COMPLETE
            self._desk.finish(number, Outcome(verdict, opened._used() if opened else None, whole))
            self._open.pop(number, None)
            self._pass_on_results()
        if state is None and verdict.reason:
            warn(f"Trial {number} failed: {verdict.reason}")
        return self._desk.record(number)

    def enqueue_trial(
        self, params: Mapping[str, Any], user_attrs: Mapping[str, Any] | None = None, skip_if_exists: bool = False
    ) -> None:
        """Have the next trial use these values. The sampler chooses any that are left out."""
        adding.enqueue(self._desk, params, user_attrs or {}, skip_if_exists)

    def add_trial(self, trial: FrozenTrial) -> None:
        """Add the record of a trial that ran elsewhere, such as one from `create_trial`."""
        self.add_trials([trial])

    def add_trials(self, trials: Iterable[FrozenTrial]) -> None:
        """Add all these records or, if one is invalid, none."""
        adding.add(self._desk, trials)

    def set_user_attr(self, key: str, value: Any) -> None:
        """Keep a value with the study. In a file it must be JSON data, or a NumPy number or array."""
        self._desk.set_attr(None, key, value)

    def set_metric_names(self, metric_names: Sequence[str]) -> None:
        """Name the objectives, for tables, plots and trackers. What the objective returns stays as it is."""
        names, count = [metric_names] if isinstance(metric_names, str) else list(metric_names), len(self.directions)
        if len(names) != count or len(set(names)) != count or not all(isinstance(name, str) for name in names):
            raise ValueError(f"Give one name of its own for each of the {count} objectives, not {metric_names!r}")
        self._journal.write(lambda _: [Configured({"metric_names": names})])

    @property
    def user_attrs(self) -> dict[str, Any]:
        with self._journal.reading() as history:
            return copy.deepcopy(history.user_attrs)

    @property
    def sampler(self) -> Sampler:
        return as_given(self._desk.sampler)

    @sampler.setter
    def sampler(self, sampler: Sampler) -> None:
        reconfigure(self._journal, self.study_name, settings_from(sampler=sampler), sampler)
        self._desk.sampler = adapted(sampler)
        self._unstored.discard("sampler")

    @property
    def scheduler(self) -> Scheduler:
        """What decides how far each trial trains. `pruner` is another name for it."""
        return as_given(self._desk.scheduler)

    @scheduler.setter
    def scheduler(self, scheduler: Scheduler) -> None:
        reconfigure(self._journal, self.study_name, settings_from(scheduler=scheduler), None)
        self._desk.scheduler = adapted(scheduler)
        self._unstored.discard("scheduler")

    pruner = scheduler


def _reopen(
    name: str, storage: Storage, study_id: int, declared: Space | None, methods: list[Any], objects: dict[str, Any]
) -> Study:
    journal = Journal(storage, study_id, declared)
    journal.read()
    study = Study(name, journal, *methods)
    study._desk.objects.update(objects)
    return study


def _can_pickle(value: Any) -> bool:
    try:
        return bool(pickle.dumps(value))
    except Exception:
        return False
