"""trimtab's samplers, as a search algorithm for Ray Tune."""

import pickle
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import cloudpickle
from ray.tune.search import Searcher
from ray.tune.search.variant_generator import parse_spec_vars

from trimtab.compat.tune_space import TuneSpace, leaves
from trimtab.history import TrialState, create_trial
from trimtab.samplers import Sampler
from trimtab.storage import StorageLike
from trimtab.study import Study, create_study


class TrimtabSearch(Searcher):  # type: ignore[misc]
    """A Ray Tune ``Searcher``. It never repeats a point, and ends the search when none is left.

    Args:
        space: A dict of Tune's domains or trimtab's, which may be nested. By default the Tuner's ``param_space``.
        metric: The key of a result to optimise, or a list of several. By default that of the ``TuneConfig``.
        mode: ``"min"`` or ``"max"``, or a list with one for each metric.
        points_to_evaluate: Configurations to try first. They may leave values out.
        sampler: One of trimtab's. `AutoSampler` by default.
        seed: Makes the search repeatable.
        storage: Where `study` is kept, as for `create_study`. One that is there already goes on.
        study_name: Its name there.
    """

    def __init__(
        self,
        space: Mapping[str, Any] | None = None,
        metric: str | list[str] | None = None,
        mode: str | list[str] | None = None,
        points_to_evaluate: Sequence[Mapping[str, Any]] | None = None,
        *,
        sampler: Sampler | None = None,
        seed: int | None = None,
        storage: StorageLike = None,
        study_name: str | None = None,
    ) -> None:
        super().__init__(metric=metric, mode=mode)
        self._config = TuneSpace(space) if space else None
        self._first = list(points_to_evaluate or ())
        self._options: dict[str, Any] = {"sampler": sampler, "seed": seed, "storage": storage, "study_name": study_name}
        self._study: Study | None = None
        self._numbers: dict[str, int] = {}
        self._latest: dict[str, Mapping[str, Any]] = {}

    def set_search_properties(self, metric: Any, mode: Any, config: dict[str, Any], **spec: Any) -> bool:
        """Takes over what was not given. False, as Tune expects, if both sides have a space."""
        if self._study is None:
            self._metric, self._mode = self.metric or metric, self.mode or mode
        if self._config is not None:
            return not any(parse_spec_vars(config or {})[1:])
        self._config = TuneSpace(config)
        return True

    @property
    def study(self) -> Study:
        """The trials so far, for `summary`, `importances` and the rest."""
        if self._study is None:
            if self._config is None or not self.mode:
                raise RuntimeError("TrimtabSearch needs a space, a metric and a mode: its own, or the Tuner's")
            modes: list[str] = self.mode if isinstance(self.mode, list) else [self.mode]
            directions = [{"min": "minimize", "max": "maximize"}.get(mode, mode) for mode in modes]
            study = create_study(directions=directions, space=self._config.space, load_if_exists=True, **self._options)
            for config in self._first:
                study.enqueue_trial(self._config.params(config), skip_if_exists=True)
            self._study = study
        return self._study

    def suggest(self, trial_id: str) -> Any:
        study = self.study
        if study.exhausted and not study._journal.history.waiting:
            return Searcher.FINISHED
        trial = study.ask()
        self._numbers[trial_id] = trial.number
        assert self._config is not None
        return self._config.filled(trial.params)

    def _values(self, result: Mapping[str, Any] | None) -> list[Any] | None:
        names = self.metric if isinstance(self.metric, list) else [self.metric or "_metric"]  # Tune's nameless one
        found = dict(leaves(result or {}))
        return None if any(found.get(name) is None for name in names) else [found[name] for name in names]

    def on_trial_result(self, trial_id: str, result: dict[str, Any]) -> None:
        if trial_id in self._numbers and (values := self._values(result)):
            self._latest[trial_id] = result
            if "training_iteration" in result:
                self.study._desk.report(self._numbers[trial_id], int(result["training_iteration"]), float(values[0]))

    def on_trial_complete(self, trial_id: str, result: dict[str, Any] | None = None, error: bool = False) -> None:
        if trial_id not in self._numbers:
            return
        number, latest = self._numbers.pop(trial_id), self._latest.pop(trial_id, None)
        values = None if error else self._values(result) or (result and self._values(latest))
        if values:
            self.study.tell(number, values)
        else:  # Tune gives no result for a trial that was stopped from outside
            self.study.tell(number, state=TrialState.FAIL if error or result else TrialState.PRUNED)

    def add_evaluated_point(
        self,
        parameters: dict[str, Any],
        value: float | list[float],
        error: bool = False,
        pruned: bool = False,
        intermediate_values: list[float] | None = None,
    ) -> None:
        study = self.study
        assert self._config is not None
        state = TrialState.FAIL if error else TrialState.PRUNED if pruned else TrialState.COMPLETE
        values = None if error or value is None else value if isinstance(value, list) else [value]
        reports = dict(enumerate(intermediate_values or (), 1))
        params = self._config.params(parameters)
        study.add_trial(create_trial(state=state, values=values, params=params, intermediate_values=reports))

    def get_state(self) -> dict[str, Any]:
        return dict(vars(self))

    def set_state(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)

    def save(self, checkpoint_path: str) -> None:
        Path(checkpoint_path).write_bytes(cloudpickle.dumps(self.get_state()))

    def restore(self, checkpoint_path: str) -> None:
        """As all of Tune's checkpoints, the file is a pickle: restore only your own."""
        self.set_state(pickle.loads(Path(checkpoint_path).read_bytes()))
