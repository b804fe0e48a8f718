from libraries import library


def test_the_page_on_moving_over(run_page):
    assert len(run_page("docs/migrating.md")["study"].trials) == 20


def test_the_page_on_integrations(run_page):
    for name in ("lightgbm", "optuna", "ray"):
        library(name)
    shown = run_page("docs/integrations.md")
    assert len(shown["study"].best_trial.intermediate_values) == 20
    assert shown["theirs"].best_value < 0.01
    assert list(shown["searcher"].study.best_params) == ["model/rate"]
