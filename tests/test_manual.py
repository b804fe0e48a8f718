import re
import runpy
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize(
    "page", ["README.md", "docs/studies.md", "docs/parallel.md", "docs/advice.md", "docs/default-pruner.md"]
)
def test_the_examples_run_as_written(run_page, page):
    assert run_page(page)["study"].best_value >= 0


@pytest.mark.parametrize("page", ["docs/samplers.md", "docs/custom-samplers.md"])
def test_the_samplers_shown_find_the_optimum(run_page, page):
    assert run_page(page)["study"].best_value < 0.01


def test_the_page_on_spaces(run_page):
    names = run_page("docs/spaces.md")
    assert names["other"].best_value == names["study"].best_value


def test_the_page_on_objectives(run_page):
    front = run_page("docs/objectives.md")["study"].best_trials
    assert len(front) > 3
    assert all(trial["width"] <= 300 for trial in front)


def test_the_page_on_gradients(run_page):
    shown = run_page("docs/gradients.md")
    assert shown["simple"].best_params == pytest.approx({"x": 1, "rate": 0.1}, rel=1e-3)
    penalties = [shown["study"].best_params[name] for name in shown["names"]]
    assert np.median(penalties[5:]) > 20 * np.median(penalties[:5])


def test_the_pages_on_comparing_confirming_and_priors(run_page):
    assert run_page("docs/comparing.md")["result"].winner == "auto"
    shown = run_page("docs/confirming.md")
    assert shown["confirmed"].distinguishable is False
    assert len(shown["stopped"].trials) < 100
    assert run_page("docs/priors.md")["study"].best_value < 0.02


def test_links_between_pages_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\(([\w/-]+\.md)", page.read_text()):
            assert (page.parent / target).is_file(), f"{page.name} links to {target}"


def test_no_page_with_code_is_left_out_of_the_tests():
    tests = "".join(path.read_text() for path in ROOT.glob("tests/**/test_*.py"))
    assert [p.name for p in ROOT.glob("docs/*.md") if "```python" in p.read_text() and p.name not in tests] == []


def test_the_reference_matches_the_docstrings():
    make_api = runpy.run_path(str(ROOT / "docs/make_api.py"))
    assert make_api["page"]() == make_api["PAGE"].read_text(encoding="utf-8"), "Run: make docs"
