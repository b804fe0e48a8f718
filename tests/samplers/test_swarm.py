import pytest

import trimtab as tt
from trimtab.samplers import PSOSampler


def test_finds_the_best_numbers_and_choices():
    def loss(config):
        return (config["x"] - 2) ** 2 + abs(config["n"] - 7) + (config["kind"] != "e")

    space = {"x": tt.Float(-5, 5), "n": tt.Int(0, 30), "kind": list("abcdef")}
    assert tt.minimize(loss, space, n_trials=300, sampler=PSOSampler(seed=0)).best_value < 1e-4


def test_particles_that_nothing_pulls_mostly_stay_where_they_are():
    sampler = PSOSampler(seed=0, n_particles=3, inertia=0, cognitive=0, social=0)
    space = {name: tt.Float(0, 1) for name in "abcdefgh"}
    trials = tt.minimize(lambda config: config["a"], space, n_trials=30, sampler=sampler).trials
    for before, after in zip(trials, trials[3:], strict=False):
        assert sum(before.params[name] == after.params[name] for name in space) >= 4


@pytest.mark.parametrize("arguments", [{"n_particles": 1}, {"inertia": 1.5}, {"social": -1}, {"cognitive": "2"}])
def test_a_bad_setting_is_refused(arguments):
    with pytest.raises(ValueError, match=f"{next(iter(arguments))} must be"):
        PSOSampler(**arguments)
