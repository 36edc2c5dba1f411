"""Pose results as text."""

from typing import Any

import click

from sk_egoheight._utils.text import number, printable
from sk_egoheight.cli._printing import print_table


def print_video_summary(record: dict[str, Any]) -> None:
    if record["error"] or record["refused"]:
        kind = "Error" if record["error"] else "Refused"
        click.echo(f"{kind}: {printable(record['error'] or record['refused'])}", err=True)
    else:
        click.echo(
            f"{printable(record['video'])}: a person in {record['frames_with_a_person']} "
            f"of {record['frames']} frames"
        )


def print_poses(result: Any) -> None:
    """Print a video's poses without their deviations, which a file has room for."""
    rows = zip(result.estimates.mean.tolist(), result.estimates.answered, strict=True)
    digits = 1 if result.targets.unit == "deg" else 3
    print_table(
        ["frame", *result.targets.headers],
        (
            [index, *(number(value if answered else None, digits) for value in pose)]
            for index, (pose, answered) in enumerate(rows)
        ),
    )
