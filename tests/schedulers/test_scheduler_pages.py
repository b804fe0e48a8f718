from support import states

import trimtab as tt


def test_the_page_on_pruning(run_page):
    names = run_page("docs/pruning.md")
    study = names["study"]
    assert names["model"]["weight"] ** 2 < study.best_value
    assert "PRUNED" in states(names["other"])
    assert "WAITING" in states(study)
    study.pruner = tt.pruners.NopPruner()
    study.optimize(names["train"], total_trials=len(study.trials))
    assert set(states(study)) == {"COMPLETE", "PRUNED"}


def test_the_page_on_populations(run_page):
    schedule = run_page("docs/population.md")["schedule"]
    assert schedule.at(29)["rate"] < schedule.at(0)["rate"] / 2
