"""Printing an evaluation of heights or poses, and writing its table and its report."""

from collections.abc import Callable
from typing import Any

import click

from sk_egoheight._utils.text import number, printable, span
from sk_egoheight.cli._outputs import TABLE_FILE
from sk_egoheight.cli._printing import print_json, print_table

Titles = dict[str, str]  # of columns, by their keys in a summary
_INTERVAL = "95 % interval"
_DIGITS = {"r2": 2, "joint_error_cm": 1, "refused": 0}
predictions_option = click.option(
    "--predictions", type=TABLE_FILE, help="Write the held-out predictions here."
)


def take_outputs(options: dict[str, Any]) -> dict[str, Any]:
    """Take the options of `output_evaluation` out of a command's."""
    return {name: options.pop(name, None) for name in ("as_json", "predictions", "report")}


def output_evaluation(
    source: str,
    summary: dict[str, Any],
    print_summary: Callable[[str, dict[str, Any]], None],
    make_table: Callable[[], Any],
    write_report: Callable[[str], None],
    *,
    as_json: bool,
    predictions: str | None,
    report: str | None,
) -> None:
    """Print first, so that a full disk cannot cost the result of a long run."""
    from sk_egoheight.io._tables.write import write_table

    if as_json:
        print_json({"data": source, **summary, "report": report, "predictions": predictions})
    else:
        print_summary(printable(source), summary)
    if predictions:
        write_table(make_table(), predictions)
    if report:
        write_report(report)
        if not as_json:
            click.echo(f"\nReport: {printable(report)}")


def print_height_summary(source: str, summary: dict[str, Any]) -> None:
    videos, people, split = (summary[key] for key in ("videos", "people", "split"))
    click.echo(f"{source}: {videos} videos of {people} people, {split}")
    columns = {"mae_cm": "MAE cm", "mae_interval_cm": _INTERVAL, "mse_cm2": "MSE", "r2": "R2"}
    columns |= {"refused": "refused", "coverage": "90 % intervals cover"}
    paired = {"difference_cm": "cm", "interval_cm": _INTERVAL}
    _print_tables(summary, columns, "difference in MAE", paired, ("mount", "person"), 1)


def print_pose_summary(source: str, summary: dict[str, Any]) -> None:
    frames, videos, people = (summary[key] for key in ("frames", "sequences", "people"))
    click.echo(f"{source}: frames {frames}, videos {videos}, people {people}; {summary['split']}")
    digits, title = 2 if summary["angular"] else 4, f"error {summary['unit']}".strip()
    columns = {"error": title, "error_interval": _INTERVAL, "joint_error_cm": "joints cm"}
    columns |= {"refused": "no estimate", "coverage": "90 % bands cover"}
    paired = {"difference": title, "interval": _INTERVAL}
    _print_tables(summary, columns, "difference", paired, ("action", "person"), digits)
    for reason in summary["refusals"]:
        click.echo(f"Refused: {printable(reason)}", err=True)


def _print_tables(
    summary: Any, columns: Titles, heading: str, paired: Titles, by: tuple[str, ...], digits: int
) -> None:
    """Print the scores, the differences, and the first of the `columns` by each kind of label."""
    scores = summary["methods"] | summary["baselines"]
    pairs = {f"{row['first']} less {row['second']}": row for row in summary["differences"]}
    for corner, rows, titles in (("method", scores, columns), (heading, pairs, paired)):
        lines = [[name, *(_cell(k, rows[name].get(k), digits) for k in titles)] for name in rows]
        if lines:
            print_table([corner, *titles.values()], lines)
    key, title = next(iter(columns.items()))
    for kind in by:
        errors = [row.get(f"{key}_per_{kind}", {}) for row in scores.values()]
        lines = [[label, *(number(e.get(label), digits) for e in errors)] for label in errors[-1]]
        if len(lines) > 1:
            print_table([f"{title} by {kind}", *scores], lines)


def _cell(key: str, value: Any, digits: int) -> str:
    if key == "coverage" and value is not None:
        return f"{100 * value:.0f} %"
    return (span if isinstance(value, list) else number)(value, _DIGITS.get(key, digits))
