"""Self-contained HTML pages."""

import base64
import io
import os
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from sk_egoheight import __version__
from sk_egoheight._utils.atomic import atomic_path
from sk_egoheight._utils.text import number, printable, span


def write_page(path: str | os.PathLike[str], template: str, **context: Any) -> None:
    """Fill a template from `templates/`, escaping every value, and write it atomically."""
    environment = Environment(
        loader=PackageLoader("sk_egoheight.plotting"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(number=number, span=span, printable=printable)
    environment.filters.update(png=_png, data_uri=_data_uri)
    page = environment.get_template(template).stream(version=__version__, **context)
    with atomic_path(path) as scratch:
        page.dump(str(scratch), encoding="utf-8", errors="backslashreplace")


def _png(figure: Figure) -> str:
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=130)
    return _data_uri(image.getvalue(), "png")


def _data_uri(image: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(image).decode()}"
