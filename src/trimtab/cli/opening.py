"""Finds the study that a command line names."""

import math
from argparse import Namespace
from collections.abc import Collection
from pathlib import Path

from trimtab import samplers
from trimtab.cli.arguments import SAMPLERS
from trimtab.schedulers import Scheduler
from trimtab.space import Space
from trimtab.storage import open_storage
from trimtab.study import Study, create_study, finding, load_study
from trimtab.study.finding import existing_storage, is_kept_at

_NAMES_SHOWN = 20


def chosen_name(name: str | None, names: Collection[str], where: object) -> str:
    """Asks for a missing name in the words of the command line."""
    if name is None and len(names) > 1:
        listed = ", ".join(map(repr, list(names)[:_NAMES_SHOWN])) + (", ..." if len(names) > _NAMES_SHOWN else "")
        raise ValueError(f"{where} holds {len(names)} studies. Choose one with --study: {listed}")
    return finding.chosen_name(name, names, where)


def existing_study(address: str, name: str | None) -> Study:
    """Writes nothing."""
    storage = existing_storage(address)
    return load_study(storage=storage, study_name=chosen_name(name, storage.studies(), storage))


def configured_study(arguments: Namespace, space: Space | None, pruner: Scheduler | None = None) -> Study:
    """A stored study with the settings that the command line names. Given a space, it is created if need be."""
    storage = existing_storage(arguments.storage) if space is None else open_storage(arguments.storage)
    name, names = arguments.study, storage.studies()
    if space is None or (name is None and names):
        name = chosen_name(name, names, storage)
    metrics, directions = arguments.metric or (), arguments.direction or ()
    if name not in names and max(len(metrics), len(directions)) > 1 and len(metrics) not in (0, len(directions)):
        raise ValueError("Give one direction for each metric, as in: --metric loss --minimize --metric f1 --maximize")
    if arguments.sampler == "grid" and space is not None and space.size == math.inf:
        raise ValueError("--sampler grid needs a step or choices for each parameter that is not an integer")
    return create_study(
        storage=storage,
        study_name=name,
        load_if_exists=True,
        space=space,
        directions=arguments.direction,
        metric=arguments.metric,
        sampler=arguments.sampler and getattr(samplers, SAMPLERS[arguments.sampler])(),
        seed=arguments.seed,
        allow_repeats=arguments.allow_repeats,
        pruner=pruner,
    )


def refuse_to_overwrite(output: Path, study: Study) -> None:
    if is_kept_at(study._journal.storage, output):
        raise ValueError(f"{output} is the storage itself. Give --output another path")
