"""Keeps a search's fits in its study, each as an attribute of its candidate's trial, and finds them again."""

import math
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from trimtab.execution.attempt import Outcome
from trimtab.execution.results import Verdict
from trimtab.execution.trial import Used
from trimtab.history import Ending, Event, History
from trimtab.history.events import ASK_RUN, Annotated, Started
from trimtab.logging import logger, printable
from trimtab.sklearn.fingerprints import fingerprint
from trimtab.sklearn.problem import Fit, Row
from trimtab.space import Categorical, Distribution, Layout, Point
from trimtab.space.layout import layout_of
from trimtab.storage import StorageLike, open_storage
from trimtab.study import Study, create_study
from trimtab.study.formatting import format_params
from trimtab.study.journal import definitions
from trimtab.study.progress import Progress

_RUN = f"{ASK_RUN}-folds"
_FINGERPRINTS, _CHOICES = "fingerprints", "fingerprints of choices"
_ADVICE = "Use another study_name or storage, or delete the study."
_HINTS = {"folds": " A splitter that shuffles needs a whole number as its random_state."}


def open_study(storage: StorageLike, name: str | None, prints: Mapping[str, str], **settings: Any) -> Study:
    """Refuses a stored study whose `prints` differ, before anything in it is changed."""
    if storage is None:
        return create_study(study_name=name, direction="maximize", **settings)
    storage = open_storage(storage)
    found = create_study(storage=storage, study_name=name, direction="maximize", load_if_exists=True)
    stored = found.user_attrs.get(_FINGERPRINTS)
    if stored is None and len(found._journal.history):
        raise ValueError(f"Study {found.study_name!r} in {storage} was not made by a search estimator. {_ADVICE}")
    if stored is None:
        found.set_user_attr(_FINGERPRINTS, dict(prints))
    elif changed := [what for what in prints if stored.get(what) != prints[what]]:
        raise ValueError(
            f"Study {found.study_name!r} in {storage} cannot be resumed, as the {' and '.join(changed)} changed."
            f"{_HINTS.get(changed[0], '')} {_ADVICE}"
        )
    return create_study(storage=storage, study_name=found.study_name, load_if_exists=True, **settings)


@dataclass(eq=False)
class Entry:
    """A candidate that no sampler chose. It becomes a trial with its first new result."""

    layout: Layout
    point: Point
    number: int | None = None

    @staticmethod
    def of(params: Mapping[str, Any], distributions: Mapping[str, Distribution]) -> "Entry":
        layout = layout_of({name: distributions[name] for name in params})
        return Entry(layout, {name: distributions[name].cell(value) for name, value in params.items()})


class Ledger:
    def __init__(self, study: Study, verbose: int) -> None:
        self.study, self._desk, self._verbose = study, study._desk, verbose
        self.progress: Progress | None = None
        self.withdraw_unfinished()
        history = self.history
        self._attrs: dict[frozenset[Any], dict[str, Any]] = defaultdict(dict)
        for number, attrs in history.trial_attrs.items():
            self._attrs[_key(history.point(number))].update(attrs)
        self._judged = {_key(history.point(number)) for number in history.judged}

    @property
    def history(self) -> History:
        return self.study._journal.read()

    def require_same_choices(self, distributions: Iterable[tuple[str, Distribution]]) -> None:
        """Stored fits are found by label, which an edited function keeps, as may an estimator with a long ``repr``."""
        prints = {
            f"{label} for {name}": fingerprint(choice)
            for name, distribution in distributions
            if isinstance(distribution, Categorical)
            for label, choice in distribution.objects.items()
        }
        stored = self.study.user_attrs.get(_CHOICES, {})
        if changed := next((what for what in prints if stored.get(what, prints[what]) != prints[what]), None):
            name = self.study.study_name
            raise ValueError(f"Study {name!r} cannot be resumed, as the choice {changed} changed. {_ADVICE}")
        if prints.keys() - stored.keys():
            self.study.set_user_attr(_CHOICES, stored | prints)

    def known(self, point: Point, n_splits: int, rung: str = "") -> dict[int, Fit]:
        """The fits that earlier runs made."""
        attrs = self._attrs.get(_key(point), {})
        names = ((fold, _name(fold, rung)) for fold in range(n_splits if attrs else 0))
        return {fold: Fit(**attrs[name]) for fold, name in names if name in attrs}

    def judged(self) -> Iterator[tuple[int, Point]]:
        history = self.history
        return ((number, history.point(number)) for number in sorted(history.judged))

    def note(self, trial: Any, params: Mapping[str, Any], fold: int, fit: Fit, rung: str = "") -> None:
        """`trial` is an `Entry`, or a trial that ``optimize`` runs."""
        attr = {name: value for name, value in fit._asdict().items() if value is not None and name != "predictions"}
        if isinstance(trial, Entry):
            self._desk.set_attr(self._number(trial, fit.fit_time + fit.score_time), _name(fold, rung), attr)
        else:
            trial.set_user_attr(_name(fold, rung), attr)
        if self._verbose > 1:
            result = "failed" if fit.error else f"scored {printable(fit.test)}"
            logger.info("Fold %d %s in %.2f s with %s", fold, result, fit.fit_time, format_params(params))

    def mark_reports_as_estimates(self) -> None:
        """Samplers then take a pruned trial's last report as it is, and not as a point on a learning curve."""
        event = Annotated(None, {"reports_are_estimates": True})
        self.study._journal.write(lambda history: [] if event.attrs == history.system_attrs.get(None) else [event])

    def report(self, entry: Entry, step: int, value: float) -> None:
        if entry.number is not None and not math.isnan(value):
            self._desk.report(entry.number, step, value)

    def close(self, entry: Entry, row: Row, metric: str | None, is_final: bool = True) -> None:
        if entry.number is None and _key(entry.point) in self._judged:
            return
        number, value = self._number(entry), row.mean(metric)
        if not value < math.inf:
            verdict = Verdict(Ending.BAD, reason=reason_of(row), traceback=row.error)
        elif is_final:
            verdict = Verdict(Ending.COMPLETE, (value,))
        else:
            self.report(entry, row.columns["n_resources"], value)
            verdict = Verdict(Ending.PRUNED)
        used = Used(dict(entry.layout.distributions), tuple(entry.point.values()))
        history = self._desk.finish(number, Outcome(verdict, used, True))
        if self.progress is not None:
            self.progress.trial_ended(history, number)

    def withdraw_unfinished(self) -> None:
        """Their fits stay, for the trials that take their place."""
        outcome = Outcome(Verdict(Ending.WITHDRAWN, reason="The search was interrupted"), None, False)
        for number in [number for number, run in self.history.running.items() if run == _RUN]:
            self._desk.finish(number, outcome)

    def _number(self, entry: Entry, seconds_ago: float = 0.0) -> int:
        def compose(history: History) -> list[Event]:
            entry.number = len(history)
            cells = tuple(entry.point.values())
            started = Started(entry.number, time.time() - seconds_ago, _RUN, entry.layout.key, cells)
            return [*definitions(history, [entry.layout]), started]

        if entry.number is None:
            self.study._journal.write(compose)
        assert entry.number is not None
        return entry.number


def reason_of(row: Row) -> str:
    lines = [line for line in (row.error or "").splitlines()[1:] if line and not line.startswith(" ")]
    return lines[0] if lines else "The score is not a number"


def _key(point: Point) -> frozenset[Any]:
    return frozenset(point.items())


def _name(fold: int, rung: str) -> str:
    return f"split{fold}{rung}"
