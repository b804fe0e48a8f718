"""Creating, finding, copying and deleting studies."""

import itertools
import uuid
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from trimtab.exceptions import DuplicatedStudyError
from trimtab.history.events import Configured
from trimtab.samplers import Sampler
from trimtab.schedulers import Scheduler
from trimtab.space import Space
from trimtab.storage import StorageLike, open_storage
from trimtab.study.checkpoints import Checkpoints
from trimtab.study.finding import check_study_name, find_study
from trimtab.study.journal import Journal
from trimtab.study.settings import Direction, checked, defaults, one_scheduler, reconfigure, settings_from
from trimtab.study.study import Study
from trimtab.study.warm_start import copies

_SOLE_NAME = "study"


def create_study(
    *,
    storage: StorageLike = None,
    sampler: Sampler | None = None,
    pruner: Scheduler | None = None,
    study_name: str | None = None,
    direction: Direction | None = None,
    load_if_exists: bool = False,
    directions: Sequence[Direction] | None = None,
    seed: int | None = None,
    space: Mapping[str, Any] | None = None,
    metric: str | Sequence[str] | None = None,
    allow_repeats: bool | None = None,
    scheduler: Scheduler | None = None,
    warm_start: Study | StorageLike | Iterable[Study | StorageLike] = None,
) -> Study:
    """Create a study or, with `load_if_exists`, go on with a stored one. What is left out stays as stored.

    Args:
        storage: None for memory, a file as a path or ``sqlite:///path``, or a ``postgresql://`` URL.
        sampler: `AutoSampler` by default.
        pruner: Stops or pauses trials that report as they go. `AutoPruner` by default.
        study_name: By default a new name or, with `load_if_exists`, that of the storage's only study.
        direction: ``"minimize"`` (the default) or ``"maximize"``. It cannot change later.
        load_if_exists: Whether an existing study of that name is resumed, and not an error.
        directions: One direction for each of several objectives.
        seed: Makes the search repeatable. A sampler's own seed takes its place.
        space: A declared space. Without one, it is learned from ``suggest_*`` calls.
        metric: The entry to optimise, where the objective returns a dict; or one for each direction.
        allow_repeats: Whether a point may be tried twice, as suits a very noisy objective on few points.
        scheduler: Takes the pruner's place, as `PBT` does.
        warm_start: Earlier studies on related data, or storages that hold one each. They guide the search, but
            count as none of its results.
    """
    check_study_name(study_name)
    declared = None if space is None else Space(space)
    named = settings_from(
        direction=direction,
        directions=directions,
        metric=metric,
        seed=seed,
        allow_repeats=allow_repeats,
        sampler=sampler,
        pruner=pruner,
        scheduler=scheduler,
        space=declared,
    )
    if warm_start is not None:
        sources = warm_start if isinstance(warm_start, Iterable) and not isinstance(warm_start, str) else [warm_start]
        earlier = (one if isinstance(one, Study) else load_study(storage=one) for one in sources)
        named["earlier"] = copies((study.study_name, study._journal.read()) for study in earlier)
    opened = open_storage(storage)
    if study_name is None and load_if_exists:
        study_name = find_study(opened, None)[0] if opened.studies() else _SOLE_NAME
    name = study_name or f"study-{uuid.uuid4().hex[:12]}"
    study_id = opened.studies().get(name) if load_if_exists else None
    if study_id is None:
        try:
            study_id = opened.create(name, [Configured(checked(defaults() | named, sampler))])
        except DuplicatedStudyError:  # perhaps another program was just ahead
            if not load_if_exists:
                raise
            study_id = find_study(opened, name)[1]
    journal = Journal(opened, study_id, declared)
    reconfigure(journal, name, named, sampler)
    return Study(name, journal, sampler, pruner or scheduler)


def load_study(
    *,
    study_name: str | None = None,
    storage: StorageLike,
    sampler: Sampler | None = None,
    pruner: Scheduler | None = None,
    scheduler: Scheduler | None = None,
) -> Study:
    """Open a stored study. The name may be left out if the storage holds only one."""
    return Study(study_name, storage, sampler, one_scheduler(pruner, scheduler))


def delete_study(*, study_name: str, storage: StorageLike) -> None:
    """Remove a study and all its trials."""
    if study_name is None:
        raise ValueError("Name the study to delete")
    opened = open_storage(storage)
    opened.delete(find_study(opened, study_name)[1])


def copy_study(
    *, from_study_name: str, from_storage: StorageLike, to_storage: StorageLike, to_study_name: str | None = None
) -> None:
    """Copy a study, with its settings, trials and checkpoints."""
    check_study_name(to_study_name)
    source = open_storage(from_storage)
    name, study_id = find_study(source, from_study_name)
    events = list(itertools.chain.from_iterable(source.read(study_id, 0)))
    target = open_storage(to_storage)
    copy_id = target.create(to_study_name or name, events)
    try:
        Checkpoints(Journal(target, copy_id)).copy_from(Checkpoints(Journal(source, study_id)))
    except BaseException:
        target.delete(copy_id)
        raise
