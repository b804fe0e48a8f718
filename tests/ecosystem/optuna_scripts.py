"""Scripts in the styles of Optuna's tutorials and of public notebooks.

Each takes the library, as ``import optuna`` gives it, and yields facts that hold whichever points were drawn.
"""

import copy
import json
import logging
import math
import os
import pickle
import warnings

import joblib
import numpy as np


def raised(function, *arguments, **keywords):
    """The built-in kind of the exception that a call raises."""
    try:
        function(*arguments, **keywords)
    except Exception as error:
        return next(
            kind for kind in (KeyError, ValueError, RuntimeError, TypeError, Exception) if isinstance(error, kind)
        )


def parabola(trial):
    return (trial.suggest_float("x", -10, 10) - 2) ** 2


def names(trials):
    return [trial.state.name for trial in trials]


def first_steps(optuna):
    study = optuna.create_study()
    yield raised(lambda: study.best_trial), raised(lambda: study.best_params), len(study.trials_dataframe())
    study.optimize(parabola, n_trials=5, n_jobs=1, timeout=600, gc_after_trial=False, show_progress_bar=False)
    study.optimize(parabola, 3)
    best = study.best_trial
    yield len(study.trials), list(study.best_params), study.best_value == min(t.value for t in study.trials)
    yield best.values == [best.value], best.state == optuna.trial.TrialState.COMPLETE, best.last_step
    yield best.duration == best.datetime_complete - best.datetime_start, str(best.state), study.direction.name
    yield best.distributions == {"x": optuna.distributions.FloatDistribution(-10, 10)}
    yield [trial.number for trial in sorted(study.trials, reverse=True)], study.trials[0] <= study.trials[1]
    yield isinstance(study, optuna.study.Study), isinstance(best, optuna.trial.BaseTrial), study.metric_names


def notebook_search(optuna):
    def objective(trial: optuna.Trial):
        params = {
            "lambda": trial.suggest_loguniform("lambda", 1e-3, 10.0),
            "subsample": trial.suggest_uniform("subsample", 0.4, 1),
            "colsample": trial.suggest_discrete_uniform("colsample", 0.5, 1, 0.1),
            "trees": trial.suggest_int("trees", 1e2, 1e3, step=100),
            "leaves": trial.suggest_int("leaves", np.int64(2), 255 / 2, log=True),
            "depth": trial.suggest_categorical("depth", np.arange(3, 6).tolist()),
            "layers": trial.suggest_categorical("layers", [(8,), (8, 8)]),
            "weight": trial.suggest_categorical(name="weight", choices=("balanced", None)),
        }
        trial.set_user_attr(key="model", value=np.eye(2))
        assert params == trial.params
        assert 2 <= params["leaves"] <= 127
        return np.float32(params["subsample"])

    def keep_best_model(study, trial):
        if study.best_trial.number == trial.number:
            study.set_user_attr(key="best_model", value=trial.user_attrs["model"])

    warnings.filterwarnings("ignore", category=optuna.exceptions.ExperimentalWarning)
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    sampler = optuna.samplers.TPESampler(seed=42, n_startup_trials=3, multivariate=True, group=True)
    study = optuna.create_study(direction="maximize", study_name="lgbm", sampler=sampler)
    study.optimize(lambda trial: objective(trial), n_trials=6, callbacks=[keep_best_model])
    yield {name: type(value) for name, value in study.best_trial.params.items() if name != "weight"}
    yield study.user_attrs["best_model"].tolist(), study.sampler is sampler, optuna.logging.get_verbosity()
    yield [(d.low, d.high, d.log, d.step) for d in study.best_trial.distributions.values() if hasattr(d, "low")]
    table = study.trials_dataframe()
    yield [column for column in table if "tpe:" not in column], list(table.state), table.value.max() == study.best_value
    yield list(study.trials_dataframe(attrs=("number", "value", "params", "state"), multi_index=True))
    joblib.dump(study, "study.pkl")
    for again in (joblib.load("study.pkl"), copy.deepcopy(study), pickle.loads(pickle.dumps(study))):
        again.optimize(objective, n_trials=1)
        yield len(again.trials), len(study.trials)


def older_habits(optuna):
    sampler = optuna.samplers.TPESampler(**optuna.samplers.TPESampler.hyperopt_parameters())
    study = optuna.create_study(sampler=sampler, storage="sqlite+pysqlite:///old.db?timeout=30")
    study.optimize(parabola, n_trials=2.2e1)
    yield len(study.trials), os.path.exists("old.db"), list(study.trials_dataframe(attrs=("_trial_id", "last_step")))
    kinds = optuna.distributions.IntUniformDistribution(0, 4, 2), optuna.distributions.CategoricalDistribution([7, 8])
    yield [kind._contains(number) for kind in kinds for number in (1, 2)]


def branches_and_loops(optuna):
    def objective(trial):
        if trial.suggest_categorical("model", ["svc", "net"]) == "svc":
            return trial.suggest_float("c", 1e-10, 1e10, log=True) ** 0.1
        layers = trial.suggest_int("n_layers", 1, 3)
        return sum(trial.suggest_int(f"units_{i}", 4, 128, log=True) for i in range(layers))

    for sampler in ("Random", "TPE", "CmaEs", "NSGAII", "QMC"):
        study = optuna.create_study(sampler=getattr(optuna.samplers, f"{sampler}Sampler")(seed=1))
        study.optimize(objective, n_trials=12)
        yield all(len(t.params) == 2 + t.params.get("n_layers", 0) for t in study.trials), names(study.trials)


def grids(optuna):
    def objective(trial):
        return trial.suggest_float("x", -100, 100) + trial.suggest_int("y", -100, 100)

    study = optuna.create_study(sampler=optuna.samplers.GridSampler({"x": [-50, 0, 50], "y": [-99, 99]}))
    study.optimize(objective)
    yield sorted(trial.value for trial in study.trials)
    study.sampler = optuna.samplers.PartialFixedSampler({"y": 5}, optuna.samplers.RandomSampler())
    study.optimize(objective, n_trials=2)
    yield [trial.params["y"] for trial in study.trials[6:]]
    study = optuna.create_study(sampler=optuna.samplers.BruteForceSampler())
    study.optimize(lambda trial: trial.suggest_int("b", 0, trial.suggest_int("a", 1, 2)))
    yield sorted(tuple(trial.params.values()) for trial in study.trials)


def saving_and_resuming(optuna):
    url = "sqlite:///example.db"
    storage = optuna.storages.RDBStorage(url=url, engine_kwargs={"connect_args": {"timeout": 10}})
    study = optuna.create_study(study_name="a", storage=storage, direction="maximize")
    study.set_user_attr("contributors", ["team"])
    study.optimize(parabola, n_trials=2)
    try:
        optuna.create_study(study_name="a", storage=url)
    except optuna.exceptions.DuplicatedStudyError:
        yield "exists"
    study = optuna.create_study(study_name="a", storage=url, load_if_exists=True)
    study.optimize(parabola, n_trials=9, callbacks=[optuna.study.MaxTrialsCallback(4, states=None)])
    optuna.copy_study(from_study_name="a", from_storage=url, to_storage=url, to_study_name="b")
    optuna.create_study(study_name="c", storage=url, directions=["minimize", "maximize"])
    yield optuna.study.get_all_study_names(url), raised(optuna.load_study, study_name="z", storage=url)
    for summary in optuna.get_all_study_summaries(url):
        yield summary.study_name, summary.n_trials, summary.user_attrs, [d.name for d in summary.directions]
        yield summary.best_trial and summary.best_trial.value == study.best_value, summary.datetime_start is None
    yield [s.best_trial for s in optuna.study.get_all_study_summaries(storage=url, include_best_trial=False)]
    optuna.delete_study(study_name="a", storage=url)
    yield len(optuna.load_study(study_name="b", storage=url).trials), len(optuna.Study("b", url).trials)
    memory = optuna.storages.InMemoryStorage()
    optuna.create_study(storage=memory, study_name="m")
    yield optuna.load_study(study_name=None, storage=memory).study_name


def pruning(optuna):
    def objective(trial):
        x = trial.suggest_float("x", 0, 1)
        for step in np.arange(6.0):
            trial.report(x + 1 / (1 + step), step)
            if trial.should_prune():
                raise optuna.exceptions.TrialPruned()
        return x

    kinds = optuna.pruners
    for pruner in (
        kinds.MedianPruner(n_startup_trials=2, n_warmup_steps=1, interval_steps=2),
        kinds.PercentilePruner(25.0, n_startup_trials=20 / 10),
        kinds.ThresholdPruner(upper=1.55),
        kinds.SuccessiveHalvingPruner(min_resource=1, reduction_factor=2),
        kinds.PatientPruner(kinds.MedianPruner(), patience=1),
        kinds.NopPruner(),
    ):
        study = optuna.create_study(pruner=pruner)
        for x in (0.5, 0.3, 0.9, 0.1, 0.6, 0.2):
            study.enqueue_trial({"x": x})
        study.optimize(objective, n_trials=6)
        pruned = study.get_trials(deepcopy=False, states=[optuna.trial.TrialState.PRUNED])
        yield study.pruner is pruner, [(trial.number, trial.last_step, trial.value) for trial in pruned]


def pruning_inside_folds(optuna):
    def objective(trial):
        x = trial.suggest_float("x", 0, 1)
        for difficulty, epochs in ((2, 3), (1, 4), (0, 4)):
            for epoch in range(epochs):
                trial.report(x + difficulty, epoch)
                if trial.should_prune():
                    raise optuna.TrialPruned
        return x

    study = optuna.create_study(pruner=optuna.pruners.MedianPruner(n_startup_trials=1))
    for x in (0.5, 0.25, 0.75):
        study.enqueue_trial({"x": x})
    study.optimize(objective, n_trials=3)
    yield study.best_value, [(trial.state.name, trial.intermediate_values) for trial in study.trials]


def callbacks_and_errors(optuna):
    def objective(trial):
        parabola(trial)
        if trial.number == 1:
            raise ZeroDivisionError
        if trial.number > 3:
            raise optuna.TrialPruned
        return math.nan if trial.number == 2 else 1

    def stop_after_two_pruned(study, trial):
        if names(study.trials[-2:]) == ["PRUNED"] * 2:
            study.stop()

    study = optuna.create_study()
    study.optimize(objective, n_trials=10, catch=(ZeroDivisionError,), callbacks=[stop_after_two_pruned])
    yield names(study.trials), [trial.value for trial in study.trials], raised(study.stop)
    yield raised(study.optimize, lambda trial: {}["missing"], n_trials=3), names(study.trials[6:])
    yield raised(optuna.create_study, direction="up"), raised(study.ask().suggest_float, "x", 1, 0)


def log_handlers(optuna):
    lines = []
    handler = logging.Handler()
    handler.emit = lines.append
    optuna.logging.set_verbosity(optuna.logging.INFO)
    optuna.logging.get_logger("optuna").addHandler(handler)
    optuna.create_study().optimize(parabola, n_trials=1)
    optuna.logging.get_logger("optuna").removeHandler(handler)
    yield any("rial 0" in line.getMessage() for line in lines)


def ask_and_tell(optuna):
    kinds, state = optuna.distributions, optuna.trial.TrialState
    space = {"c": kinds.LogUniformDistribution(1e-7, 10), "solver": kinds.CategoricalDistribution(("lbfgs", "saga"))}
    study = optuna.create_study(direction="maximize")
    trials = [study.ask(space) for _ in range(4)]
    yield [list(trial.params) for trial in trials], names(study.trials)
    trials[2].report(0.25, step=0)
    told = [study.tell(trials[0], 1.0), study.tell(1, [2]), study.tell(trials[2], state=state.PRUNED)]
    yield [(trial.number, trial.value) for trial in told], study.tell(3, state=state.FAIL).values
    yield raised(study.tell, 0, 5.0), study.tell(0, 5.0, skip_if_finished=True).value, raised(study.tell, 9, 1.0)
    try:
        trials[0].set_user_attr("late", 1)
    except optuna.exceptions.UpdateFinishedTrialError:
        yield "finished"


def given_trials(optuna):
    space = {"x": optuna.distributions.FloatDistribution(-10, 10)}
    study = optuna.create_study()
    extras = {"user_attrs": {"a": 1}, "system_attrs": {"origin": "hand"}, "intermediate_values": {0: 9.0}}
    study.add_trial(optuna.trial.create_trial(params={"x": 2.0}, distributions=space, value=0.0, **extras))
    study.add_trial(optuna.create_trial(params={"x": 3.0}, distributions=space, value=-1, constraints={"c": 1}))
    study.add_trial(
        optuna.create_trial(params={"x": 4.0}, distributions=space, value=-2, system_attrs={"constraints": [1]})
    )
    for _ in range(2):
        study.enqueue_trial({"x": 5}, user_attrs={"memo": "baseline"}, skip_if_exists=True)
    yield names(study.trials), study.trials[3].system_attrs
    study.optimize(parabola, n_trials=1)
    other = optuna.create_study()
    other.add_trials(study.trials)
    yield [(t.params, t.value, t.user_attrs, t.intermediate_values, t.constraints) for t in other.trials]
    yield other.best_trial.system_attrs, other.best_trial.number
    fields = {
        name: getattr(study.trials[0], name) for name in [*extras, "datetime_start", "datetime_complete", "state"]
    }
    other.add_trial(
        optuna.trial.FrozenTrial(number=0, trial_id=0, value=-5, params={"x": 1.0}, distributions=space, **fields)
    )
    yield other.best_params, other.best_value


def reusing_the_best(optuna):
    study = optuna.create_study()
    study.optimize(parabola, n_trials=2)
    fixed = optuna.trial.FixedTrial({"x": 5.0})
    yield parabola(study.best_trial) == study.best_value, parabola(fixed), fixed.should_prune(), fixed.number
    yield list(fixed.distributions), fixed.datetime_start is None, raised(fixed.suggest_uniform, "y", 0, 1)


def several_objectives(optuna):
    def objective(trial):
        x = trial.suggest_float("x", 0, 5)
        trial.set_user_attr("constraint", (x - 3.5,))
        return x, (x - 3) ** 2

    sampler = optuna.samplers.NSGAIISampler(population_size=4, constraints_func=lambda t: t.user_attrs["constraint"])
    study = optuna.create_study(directions=["maximize", optuna.study.StudyDirection.MINIMIZE], sampler=sampler)
    yield raised(study.set_metric_names, ["one"])
    study.set_metric_names(["speed", "error"])
    for x in (1, 3, 3.25, 4):
        study.enqueue_trial({"x": x})
    study.optimize(objective, n_trials=4)
    yield [(trial.values, trial.constraints) for trial in study.best_trials], study.metric_names
    yield list(study.trials_dataframe(attrs=("number", "value"))), raised(lambda: study.best_trial)
    study = optuna.create_study()
    study.set_metric_names(["loss"])
    study.optimize(parabola, n_trials=1)
    yield [list(study.trials_dataframe(attrs=(attr,))) for attr in ("value", "values")]


def distributions_as_data(optuna):
    kinds = optuna.distributions
    for kind in (
        kinds.IntDistribution(1, 9, step=2),
        kinds.FloatDistribution(1, 2, log=True),
        kinds.CategoricalDistribution([3, 5]),
    ):
        text = kinds.distribution_to_json(kind)
        yield json.loads(text), kinds.json_to_distribution(text) == kind, kind.single()
    yield kind.to_internal_repr(5), kind.to_external_repr(0.0), kinds.IntDistribution(1, 9).to_external_repr(2.0)
    yield kinds.json_to_distribution('{"type": "int", "low": 1, "high": 3}') == kinds.IntDistribution(1, 3)
    yield raised(kinds.check_distribution_compatibility, kind, kinds.CategoricalDistribution([3]))


def own_sampler(optuna):
    """Hill climbing, whose only randomness is its own: both libraries must try the very same points."""
    calls = []

    class Climber(optuna.samplers.BaseSampler):
        def __init__(self):
            self.rng = np.random.RandomState(0)

        def infer_relative_search_space(self, study, trial):
            return optuna.search_space.intersection_search_space(study.get_trials(deepcopy=False))

        def sample_relative(self, study, trial, search_space):
            if not search_space:
                return {}
            assert (study.trials[-1].number, study.trials[-2].state.name) == (trial.number, "COMPLETE")
            numeric = [
                name for name, d in search_space.items() if isinstance(d, optuna.distributions.FloatDistribution)
            ]
            return {name: study.best_params[name] + self.rng.normal(0, 4) for name in numeric}

        def sample_independent(self, study, trial, param_name, param_distribution):
            if isinstance(param_distribution, optuna.distributions.CategoricalDistribution):
                return param_distribution.choices[trial.number % 2]
            return self.rng.uniform(param_distribution.low, param_distribution.high)

        def before_trial(self, study, trial):
            calls.append(("before", trial.number))

        def after_trial(self, study, trial, state, values):
            calls.append((trial.number, trial.state.name, state.name, list(values)))
            if trial.number == 11:
                study.stop()

    def objective(trial):
        extra = trial.suggest_float("y", 0, 1) if trial.suggest_categorical("more", [False, True]) else 0
        return parabola(trial) + extra

    study = optuna.create_study(sampler=Climber())
    study.optimize(objective, n_trials=30)
    yield [trial.params for trial in study.trials], calls


def samplers_built_on_others(optuna):
    class Halves(optuna.samplers.BaseSampler):
        inner = optuna.samplers.RandomSampler(seed=0)

        def infer_relative_search_space(self, study, trial):
            return {}

        def sample_relative(self, study, trial, search_space):
            return {}

        def sample_independent(self, study, trial, param_name, param_distribution):
            return -abs(self.inner.sample_independent(study, trial, param_name, param_distribution))

    class Mirrored(optuna.samplers.TPESampler):
        def sample_relative(self, study, trial, search_space):
            return {name: -abs(x) for name, x in super().sample_relative(study, trial, search_space).items()}

        def sample_independent(self, study, trial, param_name, param_distribution):
            return -abs(super().sample_independent(study, trial, param_name, param_distribution))

    for sampler in (Halves(), Mirrored(n_startup_trials=3)):
        study = optuna.create_study(sampler=sampler)
        study.optimize(parabola, n_trials=12)
        yield len({trial.params["x"] for trial in study.trials if trial.params["x"] < 0}), study.sampler is sampler


def own_pruners(optuna):
    class LastPlace(optuna.pruners.BasePruner):
        def prune(self, study, trial):
            done = study.get_trials(deepcopy=False, states=(optuna.trial.TrialState.COMPLETE,))
            others = [other.intermediate_values[trial.last_step] for other in done]
            return trial.last_step > 0 and bool(others) and trial.intermediate_values[trial.last_step] > max(others)

    class SparesEven(optuna.pruners.MedianPruner):
        def prune(self, study, trial):
            return super().prune(study, trial) and trial.number % 2 == 1

    def objective(trial):
        x = trial.suggest_float("x", 0, 1)
        for step in range(3):
            trial.report(x, step)
            if trial.should_prune():
                raise optuna.TrialPruned
        return x

    for pruner in (LastPlace(), SparesEven(n_startup_trials=1)):
        study = optuna.create_study(pruner=pruner)
        for x in (0.5, 0.7, 0.9, 0.1, 0.4):
            study.enqueue_trial({"x": x})
        study.optimize(objective, n_trials=5)
        yield [(trial.state.name, trial.last_step) for trial in study.trials], study.pruner is pruner


def importances_and_plots(optuna):
    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(seed=0))
    study.optimize(lambda trial: parabola(trial) + 0.01 * trial.suggest_int("n", 1, 9), n_trials=25)
    yield list(optuna.importance.get_param_importances(study))
    plots = optuna.visualization
    for figure in (
        plots.plot_optimization_history(study),
        plots.plot_slice(study, params=["x"]),
        plots.plot_edf(study),
    ):
        yield type(figure.update_layout(title="mine")).__name__


SCRIPTS = [
    first_steps, notebook_search, branches_and_loops, grids, saving_and_resuming, pruning, callbacks_and_errors,
    log_handlers, ask_and_tell, given_trials, reusing_the_best, several_objectives, distributions_as_data, own_sampler,
    older_habits, samplers_built_on_others, own_pruners, importances_and_plots, pruning_inside_folds,
]  # fmt: skip
