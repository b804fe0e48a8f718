"""Prints a requirement for the oldest release of each dependency that pyproject.toml allows."""

import tomllib
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text())["project"]
for requirement in [*project["dependencies"], *project["optional-dependencies"]["pandas"]]:
    print(requirement.replace(">=", "=="))
