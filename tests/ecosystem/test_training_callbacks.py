import pickle

import numpy as np
import pytest
from libraries import library
from support import random_study, states

import trimtab as tt
from trimtab import integration
from trimtab.exceptions import TrimtabWarning

X = np.random.default_rng(0).normal(size=(200, 3))
Y = X[:, 0] + X[:, 1] ** 2
TRAIN, VALID = (X[:150], Y[:150]), (X[150:], Y[150:])
ROUNDS = 8


def lightgbm_train(callbacks, trial, log):
    lgb = library("lightgbm")
    options = {"learning_rate": trial["rate"], "verbose": -1, "num_threads": 1}
    steps = [callbacks.LightGBMPruningCallback(trial, "l2"), lgb.record_evaluation(logs := {})]
    lgb.train(options, lgb.Dataset(*TRAIN), ROUNDS, valid_sets=[lgb.Dataset(*VALID)], callbacks=steps)
    log += logs["valid_0"]["l2"]


def lightgbm_cv(callbacks, trial, log):
    lgb = library("lightgbm")
    options = {"learning_rate": trial["rate"], "verbose": -1, "num_threads": 1}
    steps = [callbacks.LightGBMPruningCallback(trial, "l2")]
    log += lgb.cv(options, lgb.Dataset(X, Y), ROUNDS, nfold=2, stratified=False, callbacks=steps)["valid l2-mean"]


def lightgbm_estimator(callbacks, trial, log):
    model = library("lightgbm").LGBMRegressor(learning_rate=trial["rate"], n_estimators=ROUNDS, verbose=-1, n_jobs=1)
    model.fit(*TRAIN, eval_set=[VALID], callbacks=[callbacks.LightGBMPruningCallback(trial, "l2")])
    log += model.evals_result_["valid_0"]["l2"]


def xgboost_cv(callbacks, trial, log):
    xgb, steps = library("xgboost"), [callbacks.XGBoostPruningCallback(trial, "test-rmse")]
    logs = xgb.cv(
        {"eta": trial["rate"], "nthread": 1}, xgb.DMatrix(X, Y), ROUNDS, nfold=2, callbacks=steps, as_pandas=False
    )
    log += logs["test-rmse-mean"]


def xgboost_estimator(callbacks, trial, log):
    steps = [callbacks.XGBoostPruningCallback(trial, "validation_0-rmse")]
    model = library("xgboost").XGBRegressor(learning_rate=trial["rate"], n_estimators=ROUNDS, n_jobs=1, callbacks=steps)
    log += model.fit(*TRAIN, eval_set=[VALID], verbose=False).evals_result()["validation_0"]["rmse"]


def lightning_fit(callbacks, trial, log, package="lightning.pytorch", monitor="error", validates=True):
    pl, torch = library(package), library("torch")

    class Line(pl.LightningModule):
        def __init__(self):
            super().__init__()
            self.slope = torch.nn.Parameter(torch.zeros(()))

        def training_step(self, batch):
            if not validates:
                self.validation_step(batch)
            self.log("training_epoch", float(self.current_epoch), on_step=False, on_epoch=True, batch_size=1)
            return (self.slope - 1) ** 2

        def validation_step(self, batch):
            self.log("error", error := (self.slope - 1) ** 2, batch_size=1)
            if not self.trainer.sanity_checking:
                log.append(error.item())

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), trial["rate"])

    quiet = dict.fromkeys(["logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"], False)
    steps = [callbacks.PyTorchLightningPruningCallback(trial, monitor)]
    trainer = pl.Trainer(
        max_epochs=ROUNDS, accelerator="cpu", limit_val_batches=int(validates), callbacks=steps, **quiet
    )
    batches = torch.utils.data.DataLoader(torch.zeros(1))
    trainer.fit(Line(), batches, batches)


def good_then_poor(train, callbacks=integration, pruner=None, direction="minimize", **options):
    """Also gives the first trial's curve, as the library itself recorded it."""
    logs = {}

    def objective(trial):
        train(callbacks, trial, logs.setdefault(trial.number, []), **options)
        return logs[trial.number][-1]

    pruner = pruner or tt.pruners.MedianPruner(n_startup_trials=1, n_warmup_steps=2)
    study = random_study(space={"rate": tt.Float(1e-3, 0.3)}, pruner=pruner, direction=direction)
    study.enqueue_trial({"rate": 0.2})
    study.enqueue_trial({"rate": 1e-3})
    study.optimize(objective, n_trials=2)
    return study, logs[0]


def assert_pruned_early(study, curve):
    assert states(study) == ["COMPLETE", "PRUNED"]
    assert study.trials[0].intermediate_values == pytest.approx(dict(enumerate(curve)))
    assert len(curve) == ROUNDS
    assert study.trials[1].last_step == 2


@pytest.mark.filterwarnings("ignore:.*eval_set")
@pytest.mark.parametrize("whose", ["trimtab.integration", "optuna_integration"])
@pytest.mark.parametrize("train", [lightgbm_train, lightgbm_cv, lightgbm_estimator, xgboost_cv, xgboost_estimator])
def test_a_boosting_callback_reports_the_librarys_curve_and_stops_a_poor_trial(train, whose):
    assert_pruned_early(*good_then_poor(train, library(whose)))


@pytest.mark.filterwarnings("ignore:::lightning", "ignore:::pytorch_lightning")
@pytest.mark.parametrize("options", [{}, {"validates": False}, {"package": "pytorch_lightning"}])
def test_the_lightning_callback_reports_each_epoch_and_stops_a_poor_trial(options):
    assert_pruned_early(*good_then_poor(lightning_fit, **options))


@pytest.mark.filterwarnings("ignore:::lightning")
def test_a_misspelt_lightning_metric_warns_once_and_costs_no_trial():
    with pytest.warns(TrimtabWarning, match="Did you mean 'error'") as caught:
        study, _ = good_then_poor(lightning_fit, monitor="eror")
    assert states(study) == ["COMPLETE"] * 2
    assert sum(warning.category is TrimtabWarning for warning in caught) == 2


@pytest.mark.filterwarnings("ignore:::lightning")
def test_a_lightning_metric_of_the_training_loop_is_reported_for_its_own_epoch():
    study, _ = good_then_poor(lightning_fit, monitor="training_epoch")
    assert study.trials[0].intermediate_values == {epoch: epoch for epoch in range(ROUNDS)}


def test_a_metric_against_the_studys_direction_is_only_for_the_default_pruner():
    with pytest.raises(ValueError, match="would stop the best trials"):
        good_then_poor(lightgbm_train, direction="maximize")
    study, curve = good_then_poor(lightgbm_train, pruner=tt.pruners.AutoPruner(), direction="maximize")
    assert list(study.trials[0].intermediate_values.values()) == curve


def test_boosting_callbacks_check_their_arguments_and_keep_their_interval():
    lgb, xgb, study = library("lightgbm"), library("xgboost"), random_study()

    def train(callback):
        if isinstance(callback, integration.LightGBMPruningCallback):
            return lgb.train({"verbose": -1}, data := lgb.Dataset(X, Y), 7, [data], ["v"], callbacks=[callback])
        return xgb.train(
            {}, data := xgb.DMatrix(X, Y), 7, evals=[(data, "v")], verbose_eval=False, callbacks=[callback]
        )

    train(integration.LightGBMPruningCallback(study.ask(), "l2", "v", report_interval=3))
    train(integration.XGBoostPruningCallback(study.ask(), "v-rmse", report_interval=3))
    assert [list(trial.intermediate_values) for trial in study.trials] == [[2, 5], [2, 5]]
    train(integration.LightGBMPruningCallback(tt.trial.FixedTrial({}), "l2", "v"))
    with pytest.raises(ValueError, match="Did you mean 'v l2'"):
        train(integration.LightGBMPruningCallback(study.ask(), "mse", "v"))
    with pytest.raises(ValueError, match="Did you mean 'v-rmse'"):
        train(integration.XGBoostPruningCallback(study.ask(), "rmse"))
    with pytest.raises(ValueError, match="report_interval"):
        integration.XGBoostPruningCallback(study.ask(), "v-rmse", report_interval=0)


@pytest.mark.parametrize(("whose", "backend"), [("trimtab.integration", None), ("optuna_integration", "processes")])
def test_a_model_that_holds_its_callback_can_be_cloned_and_kept(whose, backend):
    xgb, clone, callbacks = library("xgboost"), library("sklearn.base").clone, library(whose)
    train, valid = TRAIN, VALID

    def objective(trial):
        steps = [callbacks.XGBoostPruningCallback(trial, "validation_0-rmse")]
        model = xgb.XGBRegressor(learning_rate=trial.suggest_float("rate", 0.1, 1), n_estimators=3, n_jobs=1)
        model = clone(model.set_params(callbacks=steps)).fit(*train, eval_set=[valid], verbose=False)
        trial.set_user_attr("model", model)
        trial.save_checkpoint(model)
        return model.score(*valid)

    study = random_study()
    study.optimize(objective, n_trials=1, backend=backend)
    assert list(study.best_trial.intermediate_values) == [0, 1, 2]
    for model in (study.best_trial.user_attrs["model"], study.best_checkpoint()):
        assert model.score(*VALID) == study.best_value


def test_a_pickled_trial_keeps_its_values_and_says_that_it_cannot_reach_the_study():
    trial = random_study().ask({"x": tt.Float(0, 1)})
    copy = pickle.loads(pickle.dumps(trial))
    assert (copy.suggest_float("x", 0, 1), copy.number, copy.seed) == (trial["x"], 0, trial.seed)
    with pytest.warns(TrimtabWarning, match="report.*does not reach its study"):
        copy.report(1, 0)
    with pytest.raises(RuntimeError, match="wrongly count as feasible"):
        copy.set_constraint("size", 1)
    with pytest.raises(ValueError, match=r"'y'.*pickled copy"):
        copy.suggest_float("y", 0, 1)
