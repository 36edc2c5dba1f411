"""Results as text or as JSON."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

import click

from sk_egoheight._utils.text import number, printable


def print_json(result: Any) -> None:
    click.echo(json.dumps(result, indent=2, allow_nan=False))


def print_table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> None:
    """Print columns, the first aligned to the left and the others to the right."""
    lines = [[printable(cell) for cell in line] for line in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    click.echo()
    for first, *rest in lines:
        cells = [cell.rjust(width) for cell, width in zip(rest, widths[1:], strict=True)]
        click.echo("  ".join([first.ljust(widths[0]), *cells]))


def print_ranges(ranges: dict[str, dict[str, float | None]]) -> None:
    rows = ([name, *map(number, values.values())] for name, values in ranges.items())
    print_table(["degrees", "min", "mean", "max"], rows)
