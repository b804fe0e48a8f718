import re
from pathlib import Path


def test_the_examples_run_from_top_to_bottom():
    page = (Path(__file__).parents[2] / "docs" / "spaces.md").read_text()
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)
    assert names["other"].best_value == names["study"].best_value
