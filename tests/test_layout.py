import ast
import importlib
import re
import subprocess
import sys
from pathlib import Path

import pytest

import sk_egoheight

PACKAGE = Path(sk_egoheight.__file__).parent
TOP_DOWN = [
    *["__main__", "cli", "plotting", "evaluation", "inference", "persistence", "pipelines"],
    *["datasets", "geometry", "nn", "gaussian_process", "aggregation", "features"],
    *["preprocessing", "metrics", "_core", "io", "pose", "_utils"],
]


def imports():
    for path in PACKAGE.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from ((path, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from ((path, f"{node.module}.{alias.name}") for alias in node.names)


def test_imports_point_down():
    def rank(name):
        return TOP_DOWN.index(name.removesuffix(".py"))

    upward = [
        (path, name)
        for path, name in imports()
        if name.startswith("sk_egoheight.")
        and rank(name.split(".")[1]) < rank(path.relative_to(PACKAGE).parts[0])
    ]
    assert not upward


def test_nothing_private_is_taken_from_scikit_learn():
    assert not [found for found in imports() if re.match(r"sklearn\b.*\._(?!_)", found[1])]


def test_every_public_name_is_also_at_the_top_and_has_an_example():
    public = [name for name in TOP_DOWN if name[0] != "_" and name != "cli"]
    modules = [importlib.import_module(f"sk_egoheight.{name}") for name in public]
    named = {name: getattr(module, name) for module in modules for name in module.__all__}
    assert named == {name: getattr(sk_egoheight, name) for name in sk_egoheight.__all__}
    defined = {name: value for name, value in named.items() if hasattr(value, "__qualname__")}
    assert not [name for name, value in defined.items() if ">>>" not in (value.__doc__ or "")]


@pytest.mark.parametrize(
    "code",
    [
        "import sk_egoheight",
        "from sk_egoheight.cli import main; main(['--help'], standalone_mode=False)",
    ],
)
def test_starting_loads_nothing_heavy(code):
    report = "; import sys; print({'numpy', 'av', 'cv2', 'sklearn', 'torch'} & set(sys.modules))"
    run = subprocess.run([sys.executable, "-c", code + report], capture_output=True, text=True)
    assert run.stdout.endswith("set()\n")
