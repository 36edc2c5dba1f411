"""Sphinx settings. The API page is written from the package's exports."""

import importlib
from pathlib import Path

import sk_egoheight

project = "sk_egoheight"
copyright = "2027, the sk_egoheight developers"
release = sk_egoheight.__version__

extensions = [
    "myst_parser",
    "numpydoc",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx_click",
    "sphinx_gallery.gen_gallery",
]
html_theme = "furo"
html_title = project
templates_path = ["_templates"]
exclude_patterns = ["_build", "_templates"]
default_role = "literal"
myst_heading_anchors = 3
autodoc_typehints = "none"
numpydoc_show_class_members = False
sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "auto_examples",
    "download_all_examples": False,
    "write_computation_times": False,
}

SUBPACKAGES = [
    *["pipelines", "datasets", "inference", "evaluation", "geometry", "nn", "gaussian_process"],
    *["aggregation", "features", "preprocessing", "metrics", "plotting", "persistence"],
    *["io", "pose"],
]


def _api_page() -> str:
    lines = ["API reference", "=============", "", "Every name is also in ``sk_egoheight`` itself."]
    for name in SUBPACKAGES:
        module = importlib.import_module(f"sk_egoheight.{name}")
        lines += ["", module.__name__, "-" * len(module.__name__), "", module.__doc__, ""]
        lines += [".. currentmodule:: sk_egoheight", "", ".. autosummary::", "   :toctree: api"]
        lines += ["   :nosignatures:", "", *(f"   {public}" for public in module.__all__)]
    return "\n".join(lines) + "\n"


_generated = Path(__file__).parent / "generated"
_generated.mkdir(exist_ok=True)
(_generated / "api.rst").write_text(_api_page(), encoding="utf-8")
