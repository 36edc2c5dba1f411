"""Printing an evaluation of heights or poses, and writing its table and its report."""

from collections.abc import Callable
from typing import Any

import click

from sk_egoheight._utils.text import number, printable, span
from sk_egoheight.cli._outputs import TABLE_FILE
from sk_egoheight.cli._printing import print_json, print_table

predictions_option = click.option(
    "--predictions", type=TABLE_FILE, help="Write the held-out predictions here."
)


def take_outputs(options: dict[str, Any]) -> dict[str, Any]:
    """Take the options of `deliver` out of a command's."""
    return {name: options.pop(name, None) for name in ("as_json", "predictions", "report")}


def deliver(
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
    from sk_egoheight.io._tables.table import write_table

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
    click.echo(
        f"{source}: {summary['videos']} videos of {summary['people']} people, {summary['split']}"
    )
    scores = summary["methods"] | summary["baselines"]
    _print_scores(
        scores,
        ["MAE cm", "95 % interval", "MSE", "R2", "refused", "90 % intervals cover"],
        lambda row: [
            number(row["mae_cm"]),
            span(row["mae_interval_cm"]),
            number(row["mse_cm2"]),
            number(row["r2"], 2),
        ],
    )
    _print_differences(summary, ["difference in MAE", "cm"], "_cm", 1)
    for column in ("mount", "person"):
        if labels := scores["mean"].get(key := f"mae_cm_per_{column}"):
            _print_by_label(scores, f"MAE cm by {column}", key, labels, 1)


def print_pose_summary(source: str, summary: dict[str, Any]) -> None:
    click.echo(
        f"{source}: frames {summary['frames']}, videos {summary['sequences']}, "
        f"people {summary['people']}; {summary['split']}"
    )
    scores = summary["methods"] | summary["baselines"]
    digits, title = 2 if summary["angular"] else 4, f"error {summary['unit']}".strip()
    _print_scores(
        scores,
        [title, "95 % interval", "joints cm", "no estimate", "90 % bands cover"],
        lambda row: [
            number(row["error"], digits),
            span(row["error_interval"], digits),
            number(row.get("joint_error_cm")),
        ],
    )
    _print_differences(summary, ["difference", title], "", digits)
    for column in ("action", "person"):
        if len(labels := summary[key := f"error_per_{column}"]) > 1:
            _print_by_label(scores, f"{title} by {column}", key, labels, digits)
    for reason in summary["refusals"]:
        click.echo(f"Refused: {printable(reason)}", err=True)


def _print_scores(scores: dict[str, Any], header: list[str], errors: Callable[..., Any]) -> None:
    """Print each method's `errors`, then its refusals and its coverage."""
    rows = []
    for name, row in scores.items():
        coverage = f"{100 * row['coverage']:.0f} %" if "coverage" in row else "-"
        rows.append([name, *errors(row), row["refused"], coverage])
    print_table(["method", *header], rows)


def _print_differences(summary: Any, header: list[str], suffix: str, digits: int) -> None:
    rows = [
        [
            f"{row['first']} less {row['second']}",
            number(row[f"difference{suffix}"], digits),
            span(row[f"interval{suffix}"], digits),
        ]
        for row in summary["differences"]
    ]
    if rows:
        print_table([*header, "95 % interval"], rows)


def _print_by_label(scores: dict[str, Any], title: str, key: str, labels: Any, digits: int) -> None:
    errors = [row.get(key, {}) for row in scores.values()]
    rows = ([label, *(number(by.get(label), digits) for by in errors)] for label in labels)
    print_table([title, *scores], rows)
