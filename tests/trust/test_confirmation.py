import math

import numpy as np
import pytest
from scipy import stats
from support import bowl, random_study

from trimtab.analysis.confirmation import confirmation
from trimtab.history import Ending, History, StudyDirection


def confirmed(*repeats, directions=(StudyDirection.MINIMIZE,), found=-99.0):
    """Finalists 0, 1, ..., each with its repeats: a value, or how it ended without one."""
    history = History()
    history.directions = list(directions)
    rows = [(None, [found] * len(directions))] * len(repeats)
    for finalist, result in rows + [(n, result) for n, results in enumerate(repeats) for result in results]:
        history._add_row()
        is_value = not isinstance(result, Ending)
        history.endings[-1] = Ending.COMPLETE if is_value else result
        history.values[-1] = np.atleast_1d(result).tolist() if is_value else None
        if finalist is not None:
            history.confirms[len(history) - 1] = finalist
    return confirmation(history, range(len(repeats)), {})


def test_intervals_are_students_and_owe_nothing_to_the_search():
    repeats = [5.0, 5.5, 4.75, 5.25], [1.0, 1.5, 0.5]
    result = confirmed(*repeats)
    assert [one.number for one in result.finalists] == [1, 0]
    for one in result.finalists:
        own = repeats[one.number]
        assert (one.low, one.high) == pytest.approx(stats.t.interval(0.95, len(own) - 1, np.mean(own), stats.sem(own)))
    assert result.distinguishable is True
    assert "Trial 1 wins" in str(result)
    assert confirmed(*repeats, directions=[StudyDirection.MAXIMIZE]).winner.number == 0


def test_it_names_the_finalists_within_noise():
    noise = np.array([-1.0, 0.0, 1.0, 0.5, -0.5])
    result = confirmed(noise + 0.2, noise + 50, noise)
    assert result.distinguishable is False
    assert [one.number for one in result.contenders] == [2, 0]
    assert "not distinguishable from trial 0." in result.verdict


def test_of_equal_finalists_the_luckiest_is_seldom_called_and_its_interval_still_covers():
    results = [confirmed(*own) for own in np.random.default_rng(0).normal(size=(200, 6, 4))]
    assert sum(result.distinguishable for result in results) <= 10
    assert sum(result.winner.low <= 0 <= result.winner.high for result in results) >= 188


def test_identical_repeats_cannot_tell():
    result = confirmed([0.1] * 3, [0.1 + 0.2, 0.3, 0.3])
    assert result.identical
    assert result.distinguishable is None
    assert "Cannot tell" in result.verdict
    assert math.isnan(result.winner.low)
    assert "Run more repeats" in confirmed([1.0], [2.0]).verdict


def test_repeats_that_agree_by_chance_are_not_taken_as_exact():
    result = confirmed([0.9, 0.9, 0.9], [0.8, 1.0, 1.2])
    assert result.winner.estimates[0].std == pytest.approx(0.2)
    assert result.distinguishable is False


def test_failed_repeats_are_told_and_interrupted_ones_are_not():
    result = confirmed([Ending.BAD] * 2, [1.0, Ending.INTERRUPTED, 1.5, math.inf], [3.0, 2.0])
    assert [(one.number, len(one.repeats), one.failed) for one in result.finalists] == [(1, 2, 1), (2, 2, 0), (0, 0, 2)]
    assert "Trial 1 failed in 1 of 3 repeats" in str(result)
    assert confirmed([Ending.BAD]).winner is None
    assert "no repeat gave a result" in str(confirmed([Ending.BAD]))


def test_several_objectives_get_intervals_but_no_winner():
    result = confirmed([(1, 10), (3, 30)], [(5, 1), (7, 2)], directions=list(StudyDirection)[-2:])
    assert [[e.mean for e in one.estimates] for one in result.finalists] == [[2, 20], [6, 1.5]]
    assert (result.winner, result.distinguishable) == (None, None)
    assert "no one winner" in str(result)


def test_intervals_cover_the_truth_that_the_search_flatters():
    def objective(trial):
        return bowl(trial) + np.random.default_rng(trial.seed).normal(0, 0.5)

    covered, flattered = [], []
    for seed in range(60):
        study = random_study(seed=seed)
        study.optimize(objective, n_trials=20)
        for one in study.confirm(objective, top=3, repeats=4).finalists:
            truth = (one.params["x"] - 0.3) ** 2
            covered.append(one.low <= truth <= one.high)
            flattered.append(one.search_values[0] < truth)
    assert np.mean(covered) >= 0.9
    assert np.mean(flattered) >= 0.9
