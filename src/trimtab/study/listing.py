"""What a storage holds, in brief."""

import copy
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from trimtab.history import FrozenTrial, StudyDirection
from trimtab.history.records import record_of, sole_direction
from trimtab.storage import StorageLike, open_storage
from trimtab.study.journal import Journal


@dataclass(frozen=True)
class StudySummary:
    """One study, as `get_all_study_summaries` lists it."""

    study_name: str
    directions: list[StudyDirection]
    best_trial: FrozenTrial | None
    """None with several objectives, or before there is a feasible result."""
    user_attrs: dict[str, Any]
    n_trials: int
    datetime_start: datetime | None
    _study_id: int = field(repr=False)

    def __lt__(self, other: "StudySummary") -> bool:
        return self._study_id < other._study_id

    @property
    def direction(self) -> StudyDirection:
        return sole_direction(self.directions)


def get_all_study_names(storage: StorageLike) -> list[str]:
    """The names of a storage's studies, oldest first."""
    return list(open_storage(storage).studies())


def get_all_study_summaries(storage: StorageLike, include_best_trial: bool = True) -> list[StudySummary]:
    """The name, size, start and best trial of each of a storage's studies, oldest first."""
    opened, summaries = open_storage(storage), []
    for name, study_id in opened.studies().items():
        history = Journal(opened, study_id).read()
        best = record_of(history, history.best, {}) if include_best_trial and history.best is not None else None
        started = min((datetime.fromtimestamp(time) for time in history.start_times if time is not None), default=None)
        attrs = copy.deepcopy(history.user_attrs)
        summaries.append(StudySummary(name, history.directions, best, attrs, len(history), started, study_id))
    return summaries
