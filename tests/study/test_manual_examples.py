import re
from pathlib import Path

import pytest


@pytest.mark.parametrize("page", ["studies.md", "parallel.md"])
def test_the_examples_run_as_written(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "example"}
    for block in re.findall(r"```python\n(.*?)```", (Path(__file__).parents[2] / "docs" / page).read_text(), re.DOTALL):
        exec(block, namespace)
    assert namespace["study"].best_value >= 0
