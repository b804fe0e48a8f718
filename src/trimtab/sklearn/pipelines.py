"""Fits a pipeline one step at a time, so that it can be taken up from any point."""

import time
from typing import Any, NamedTuple

from sklearn import get_config
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import process_routing

from trimtab.sklearn.internals import metadata_for, rows_of
from trimtab.sklearn.problem import Params, Problem, Split


class Step(NamedTuple):
    path: str
    """Its name for ``set_params``. Empty where it is the whole estimator."""
    model: Any
    metadata: dict[str, Params]
    """Keywords by method."""

    def name_of(self, parameter: str) -> str:
        return f"{self.path}__{parameter}" if self.path else parameter

    def owns(self, name: str) -> bool:
        return name == self.path or name.startswith(self.name_of(""))


class Stage(NamedTuple):
    """One fold after the first steps of a pipeline."""

    depth: int
    to_fit: Any
    parts: dict[str, Any]
    """Rows that only pass through ``transform``, by their name in `Split`."""
    fitted: dict[str, Any]
    """The steps themselves by path, where a scorer needs them."""
    fit_time: float = 0.0
    score_time: float = 0.0


def steps_of(estimator: Any, fit_params: Params | None = None, path: str = "") -> list[Step]:
    """The transformers and then the model. A subclass of `Pipeline` may fit in its own way, so it stays whole."""
    if type(estimator) is not Pipeline or _may_transform_metadata(estimator) or not estimator.steps:
        return [Step(path, estimator, {"fit": fit_params or {}})]
    metadata, prefix = _metadata_by_step(estimator, fit_params), f"{path}__" if path else ""
    *transformers, (last, model) = estimator.steps
    head = [Step(prefix + name, step, metadata.get(name, {})) for name, step in transformers]
    return head + steps_of(model, metadata.get(last, {}).get("fit"), prefix + last)


def _may_transform_metadata(pipeline: Pipeline) -> bool:
    """From scikit-learn 1.10 every pipeline names ``X_val``, which matters only to a search that is given one."""
    return (getattr(pipeline, "transform_input", None) or ("X_val",)) != ("X_val",)


def _metadata_by_step(pipeline: Pipeline, fit_params: Params | None) -> dict[str, dict[str, Params]]:
    if not fit_params:
        return {}
    if get_config()["enable_metadata_routing"]:
        return process_routing(pipeline, "fit", **fit_params)
    by_step: dict[str, Params] = {name: {} for name, _ in pipeline.steps}
    for name, value in fit_params.items():
        step, _, keyword = name.partition("__")
        if not keyword or step not in by_step:
            raise ValueError(f"{name!r} names no step of the pipeline. Write it as step__parameter")
        by_step[step][keyword] = value
    return {name: {"fit": keywords, "fit_transform": keywords} for name, keywords in by_step.items()}


def steps_for(problem: Problem, estimator: Any, rows: Any) -> list[Step]:
    """With the metadata of those rows."""
    return steps_of(estimator, metadata_for(problem.x, problem.fit_params, rows))


def first_stage(problem: Problem, estimator: Any, split: Split) -> Stage:
    wanted = {"valid": split.valid is not None}
    if not problem.needs_whole_model:
        wanted |= {"test": True, "train": problem.scores_train}
    names = [name for name, is_wanted in wanted.items() if is_wanted]
    parts = {name: rows_of(estimator, problem.x, None, getattr(split, name), split.train)[0] for name in names}
    return Stage(0, rows_of(estimator, problem.x, None, split.train)[0], parts, {})


def advance(problem: Problem, stage: Stage, steps: list[Step], y: Any) -> Stage:
    """The stage after all these steps, of which `stage` has been through the first few."""
    _, x, parts, fitted, fit_time, score_time = stage
    for path, model, metadata in steps[stage.depth :]:
        if model is None or (isinstance(model, str) and model == "passthrough"):
            continue
        began = time.perf_counter()
        if hasattr(model, "fit_transform"):
            x = model.fit_transform(x, y, **metadata.get("fit_transform", {}))
        else:
            x = model.fit(x, y, **metadata.get("fit", {})).transform(x, **metadata.get("transform", {}))
        middle = time.perf_counter()
        parts = {name: model.transform(rows) for name, rows in parts.items()}
        fit_time, score_time = fit_time + middle - began, score_time + time.perf_counter() - middle
        if problem.needs_whole_model:
            fitted = fitted | {path: model}
    return Stage(len(steps), x, parts, fitted, fit_time, score_time)
