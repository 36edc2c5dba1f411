import ast
import importlib.util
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
# Where each name at the top of the package comes from.
HOMES = {
    node.names[0].name: node.module
    for node in ast.parse((PACKAGE / "__init__.pyi").read_text(encoding="utf-8")).body
    if isinstance(node, ast.ImportFrom)
}


def imports_in(source, package):
    """The full path of all that a module imports, or reaches through the top of the package."""
    nodes, tops = list(ast.walk(ast.parse(source))), set()
    for node in nodes:
        if isinstance(node, ast.Import):
            for alias in node.names:
                yield alias.name
                bound = alias.name if alias.asname else alias.name.partition(".")[0]
                if bound == "sk_egoheight":
                    tops.add(alias.asname or bound)
        elif isinstance(node, ast.ImportFrom):
            module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)
    for node in nodes:
        if isinstance(node, ast.Attribute) and getattr(node.value, "id", None) in tops:
            yield f"sk_egoheight.{node.attr}"


def imports():
    for path in PACKAGE.rglob("*.py"):
        package = ".".join(path.relative_to(PACKAGE.parent).parent.parts)
        yield from ((path, name) for name in imports_in(path.read_text(encoding="utf-8"), package))


def points_up(name, layer):
    package, _, rest = name.partition(".")
    target = rest.partition(".")[0]
    if package != "sk_egoheight" or target in ("", "__version__", "__all__"):
        return False
    return TOP_DOWN.index(HOMES.get(target, target)) < TOP_DOWN.index(layer)


def test_imports_point_down():
    assert not [
        (path, name)
        for path, name in imports()
        if points_up(name, path.relative_to(PACKAGE).parts[0].removesuffix(".py"))
    ]


@pytest.mark.parametrize(
    "source",
    [
        "import sk_egoheight as sk; sk.load_model",
        "import sk_egoheight.io; sk_egoheight.load_model",
        "from sk_egoheight import load_model",
        "from sk_egoheight import persistence",
        "from ..persistence import load_model",
    ],
)
def test_no_way_of_importing_escapes_the_layers(source):
    names = list(imports_in(source, "sk_egoheight.features"))
    assert any(points_up(name, "features") for name in names)
    assert not any(points_up(name, "cli") for name in names)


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
