"""Print each lower bound in pyproject.toml as a pin, except where constraints.txt has its own."""

import tomllib
from pathlib import Path

root = Path(__file__).parents[1]
project = tomllib.loads((root / "pyproject.toml").read_text())["project"]
pinned = {line.partition("==")[0] for line in (root / "constraints.txt").read_text().splitlines()}
for requirements in (project["dependencies"], *project["optional-dependencies"].values()):
    for requirement in requirements:
        name, _, version = requirement.partition(">=")
        if version and name not in pinned:
            print(f"{name}=={version}")
