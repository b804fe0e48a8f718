import re

from sklearn.ensemble import GradientBoostingRegressor

import trimtab as tt
from trimtab.cli import main


def test_a_short_demo_starts_from_the_untuned_model_and_prints_both_held_out_errors(capsys, path):
    assert main(["demo", "--trials", "5", "--storage", str(path)]) == 0
    printed = capsys.readouterr().out
    assert "learning_rate" in printed
    untuned, tuned = map(float, re.findall(r"tuned +([\d.]+)", printed))
    assert untuned != tuned
    assert 40 < min(untuned, tuned) <= max(untuned, tuned) < 77  # always guessing the mean gives 77
    first = tt.load_study(storage=path).trials[0].params
    assert first.items() <= GradientBoostingRegressor(max_features=1.0).get_params().items()
