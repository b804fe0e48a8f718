"""Whatever a study holds, every plot and page is made."""

import json
import math
import warnings

import numpy as np
import pytest
from scipy import stats
from support import random_study

import trimtab as tt
from trimtab import visualization
from trimtab.dashboard.app import create_app
from trimtab.history import TrialState
from trimtab.visualization.panels import View

RANGES = [
    tt.Float(0, 1),
    tt.Float(2, 2),
    tt.Float(1e-300, 1e300, log=True),
    tt.Float(-1e300, 1e300),
    tt.Float(1, 1 + 1e-15),
    tt.Int(1, 10**18, log=True),
    tt.Int(0, 1),
    tt.Categorical([None]),
    tt.Categorical([len, math.nan, math.inf, [1], "", "a\n\udc80", 10**30]),
    tt.Categorical(range(500)),
    stats.expon(),
]
VALUES = [[0.0], [1, 2, 3], [-1e300, 0, 1e300], [1e-320, 1e300, 5], [math.inf], [math.inf, 1, 1 + 1e-15, -2]]


def odd_study(seed, storage):
    rng = np.random.default_rng(seed)

    def pick(options):
        return options[rng.integers(len(options))]

    objectives, values = pick([1, 1, 1, 2, 3]), pick(VALUES)
    study = random_study(directions=["minimize"] * objectives, storage=storage)
    for _ in range(seed % 3 + 1):  # the space changes between runs
        space = {name: pick(RANGES) for name in "abc" if rng.random() < 0.75}
        for _ in range(pick([0, 1, 2, 9])):
            trial = study.ask(space)
            for step in range(pick([0, 0, 1, 3])):
                trial.report(pick([*values, math.nan]), step)
            if seed % 4 == 0:
                trial.set_constraint("c", pick([-1, 1, math.nan]))
            if (state := pick([TrialState.COMPLETE] * 5 + [TrialState.FAIL, TrialState.PRUNED, None])) is not None:
                study.tell(trial, [pick(values) for _ in range(objectives)] if state == 1 else None, state)
    if seed % 2:
        study.enqueue_trial({"a": 1})
    return study


def refuse(constant):
    raise AssertionError(f"{constant} is not JSON")


@pytest.mark.parametrize("seed", range(24))
def test_every_page_is_made(seed):
    storage = tt.storage.InMemoryStorage()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", tt.exceptions.TrimtabWarning)
        study = odd_study(seed, storage)
    app = create_app(storage)
    app.testing = True
    client, (study_id,) = app.test_client(), storage.studies().values()
    base, view = f"/studies/{study_id}", View(study._journal.read(), {})
    pages = ["/", base, f"/compare?study={study_id}", *(f"{base}/trials/{t.number}" for t in study.trials)]
    pages += [f"{base}/trials?sort=param:a&filter={wanted}" for wanted in ("", "a>0", "a=1", "b!=len", "a")]
    assert {client.get(page).status_code for page in pages} == {200}
    panels = [f"{base}/panels/{key}" for key in view.panels()]
    for panel in [*panels, f"/compare/history?study={study_id}", f"/compare/edf?study={study_id}"]:
        figure = json.loads(client.get(panel).text, parse_constant=refuse)["figure"]
        assert figure["data"] or figure["layout"]["annotations"][0]["text"], panel
    assert study.study_name in study._repr_html_()


@pytest.mark.parametrize(
    "name", [name for name in visualization.__all__ if name not in ("is_available", "plot_comparison")]
)
@pytest.mark.parametrize("state", [None, TrialState.FAIL, TrialState.COMPLETE])
def test_a_study_with_one_trial_or_none_gives_a_figure(name, state):
    is_front = name in ("plot_pareto_front", "plot_hypervolume_history")
    study = random_study(directions=["minimize"] * (1 + is_front))
    if state:
        trial = study.ask({"x": tt.Float(0, 1), "y": ["a", "b"]})
        study.tell(trial, [1] * (1 + is_front) if state is TrialState.COMPLETE else None, state)
    figure = getattr(visualization, name)(study, *[[2, 2]] * ("hypervolume" in name))
    assert figure.data or figure.layout.annotations[0].text
