import json
import os
import subprocess
import sys

import pytest

import trimtab as tt

PLAIN = [1, 1.0, True, "1", None, (1, 2), [1, 2], {"a": 1}, b"1", float("inf")]

SCRIPT = """
import dataclasses, enum, functools, json, math, sys
import numpy as np
import trimtab as tt

class Mode(enum.Enum):
    FAST = 1

class Plain:
    def __init__(self, tags):
        self.tags = tags

@dataclasses.dataclass
class Config:
    tags: set

def scaled(factor):
    return lambda x: factor * x

def choices():
    return [
        math.sin, np.tanh, Plain, Mode.FAST, Plain({"a", "b", "c"}), Plain({"d"}), Config({"a", "b", "c", "d"}),
        scaled(1), scaled(2), functools.partial(round, ndigits=2), np.arange(3), frozenset("abcd"), (Plain, 1),
    ]

def objective(trial):
    listed = choices()
    chosen = trial.suggest_categorical("c", listed[::-1] if sys.argv[3] == "reversed" else listed)
    return next(index for index, choice in enumerate(listed) if choice is chosen)

study = tt.create_study(storage=sys.argv[1], load_if_exists=True, sampler=tt.samplers.RandomSampler())
study.optimize(objective, int(sys.argv[2]))
print(json.dumps([trial.value for trial in study.trials]))
"""


@pytest.mark.parametrize("space", [None, {"c": PLAIN}], ids=["learned", "declared"])
def test_equal_looking_choices_come_back_with_their_own_types(reopen, any_sampler, space):
    def objective(trial):
        choice = trial.suggest_categorical("c", PLAIN)
        return list(map(repr, PLAIN)).index(repr(choice))

    reopen(sampler=any_sampler, space=space).optimize(objective, 50)
    by_index = sorted(reopen().trials, key=lambda trial: trial.value)
    assert [repr(trial["c"]) for trial in by_index] == list(map(repr, PLAIN))


def test_objects_keep_their_labels_in_another_process(tmp_path):
    def run(hash_seed, n_trials, order):
        command = [sys.executable, "-c", SCRIPT, str(tmp_path / "study.db"), str(n_trials), order]
        environment = os.environ | {"PYTHONHASHSEED": hash_seed}
        return json.loads(subprocess.run(command, env=environment, check=True, capture_output=True).stdout)

    assert len(run("1", 13, "listed")) == 13
    assert sorted(run("2", 50, "reversed")) == list(range(13))


class Model:
    def __init__(self, depth):
        self.depth = depth


def test_an_object_that_a_trial_changes_is_still_the_same_choice(reopen):
    models = [Model(1), Model(2)]

    def objective(trial):
        model = trial.suggest_categorical("model", models)
        model.fitted = trial.number
        return model.depth

    study = reopen()
    study.optimize(objective, 10)
    assert len(study.trials) == 2
    assert study.best_params["model"] is models[0]
    assert objective(reopen().best_trial) == 1


def test_a_stored_space_with_objects_must_be_passed_again(reopen):
    reopen(space={"model": [Model(1), Model(2)]}).optimize(lambda trial: trial["model"].depth, 1)
    with pytest.raises(ValueError, match=r"'model'.*Pass the space again"):
        reopen().ask()
    study = reopen(space={"model": [Model(1), Model(2)]})
    study.optimize(lambda trial: trial["model"].depth, 5)
    assert sorted(trial["model"].depth for trial in study.trials) == [1, 2]


def test_a_thousand_choices_are_each_tried_once(learner):
    names = [f"name {index}" for index in range(1000)]
    learner.optimize(lambda trial: len(trial.suggest_categorical("c", names)), 2000)
    assert sorted(trial["c"] for trial in learner.trials) == sorted(names)


def test_a_trial_that_changes_a_plain_choice_does_not_change_it_for_the_next():
    def train(params):
        return params["optimiser"].pop("rate") + params["x"]

    study = tt.minimize(train, {"optimiser": [{"rate": 1}, {"rate": 2}], "x": tt.Int(0, 1)}, n_trials=4)
    assert sorted(trial.value for trial in study.trials) == [1, 2, 2, 3]
