"""The command that covers a long recording with segments."""

import json
from typing import Any

import click

from sk_egoheight._utils.text import number, printable, span
from sk_egoheight.cli._common import work_command
from sk_egoheight.cli._heights.known import known_options
from sk_egoheight.cli._outputs import TABLE_FILE, check_outputs
from sk_egoheight.cli._printing import print_json, print_table


@work_command
@click.argument("path", metavar="VIDEO")
@click.option("--output", "-o", type=TABLE_FILE, help="Write the segments to this table.")
@known_options
def track(
    path: str, output: str | None, fps: float | None, imu: str | None, as_json: bool, **options: Any
) -> None:
    """Follow the camera's height through a long VIDEO, with its stops, cuts and changes of mount.

    Each segment gets an activity, and a height or the reason why it has none.
    """
    from sk_egoheight.geometry import track_height
    from sk_egoheight.io import Video
    from sk_egoheight.io._tables.write import write_table

    check_outputs([output], [path, imu])
    segments = track_height(Video(path, fps=fps, imu=imu), **options)
    records = json.loads(segments.to_json(orient="records"))
    if as_json:
        print_json(records)
    else:
        _print_segments(records)
    if output:
        write_table(segments.round(2), output)


def _print_segments(records: list[dict[str, Any]]) -> None:
    reasons = list(dict.fromkeys(row["refused"] for row in records if row["refused"]))
    print_table(
        ["activity", "start s", "end s", "height cm", "90 %", "m/s", "steps/s", "steps", "note"],
        (
            [
                row["activity"],
                number(row["start"]),
                number(row["end"]),
                number(row["height_cm"], 0),
                span(row["low_cm"] and (row["low_cm"], row["high_cm"]), 0),
                number(row["speed"], 2),
                number(row["cadence_hz"], 2),
                number(row["steps"], 0),
                reasons.index(row["refused"]) + 1 if row["refused"] else "",
            ]
            for row in records
        ),
    )
    if reasons:
        click.echo()
    for place, reason in enumerate(reasons, 1):
        click.echo(f"{place}: {printable(reason)}")
