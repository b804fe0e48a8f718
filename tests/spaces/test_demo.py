import re

from trimtab import demo


def test_a_short_demo_prints_the_settings_and_both_held_out_errors(capsys):
    demo.main(n_trials=3)
    printed = capsys.readouterr().out
    assert "learning_rate" in printed
    untuned, tuned = map(float, re.findall(r"tuned +([\d.]+)", printed))
    assert untuned != tuned
    assert 40 < min(untuned, tuned) <= max(untuned, tuned) < 77  # always guessing the mean gives 77
