"""The command that measures joint angles in a motion capture file."""

from typing import Any

import click

from sk_egoheight import io
from sk_egoheight._utils.text import printable
from sk_egoheight.cli._common import json_option, reporting_faults
from sk_egoheight.cli._outputs import POSE_FILE, check_outputs, check_pose_output, overwrite_option
from sk_egoheight.cli._printing import print_json, print_ranges
from sk_egoheight.pipelines._methods import OUTPUT_TABLE_SUFFIXES, POSE_SUFFIXES


def _joints(_context: Any, _option: Any, pairs: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in pair for pair in pairs):
        raise click.UsageError("--joint takes JOINT=NAME, as in left_knee=GenouG")
    return dict(pair.split("=", 1) for pair in pairs)


joint_option = click.option(
    "--joint", "joints", multiple=True, metavar="JOINT=NAME", callback=_joints, help="Name a joint."
)
rate_option = click.option("--rate", type=float, help="An AMC file's frame rate; 120 if not given.")
up_option = click.option(
    "--up",
    type=click.Choice(["x", "y", "z", "-x", "-y", "-z"]),
    help="The vertical axis; by default, the one along which the person stands.",
)


@click.command()
@click.argument("path", metavar="FILE")
@click.option(
    "--output", "-o", type=POSE_FILE, help=f"Write this file: {', '.join(POSE_SUFFIXES)}."
)
@up_option
@joint_option
@click.option(
    "--rate",
    type=float,
    help="The frame rate of a table with no times, or of AMC (by default 120).",
)
@json_option
@overwrite_option
@reporting_faults()
def angles(
    path: str, output: str | None, up: str | None, joints: Any, rate: float | None, as_json: bool
) -> None:
    """Measure hip, knee, shoulder, elbow and trunk angles in motion capture.

    FILE is a TRC, C3D or table with joint centres, or a BVH, AMC or OpenSim MOT file. A table
    gets the angles in each frame; MOT, BVH and TRC get the whole body.
    """
    import numpy as np

    from sk_egoheight.io._motion import angles as measuring
    from sk_egoheight.io._motion.record import reading
    from sk_egoheight.io._tables.write import write_columns
    from sk_egoheight.pose._clinical import CLINICAL_ANGLE_NAMES

    check_pose_output(output)
    check_outputs([output], [path])
    motion, table = measuring.measure_file(path, rate, up, joints)
    name, keys = measuring.row_keys(motion)
    columns = {name: keys.round(6) if name == "time" else keys}
    columns |= zip(CLINICAL_ANGLE_NAMES, table.round(3).T + 0.0, strict=True)
    if motion.frames is not None and len(np.unique(keys)) < len(keys):
        columns = {"frame": motion.frames} | columns  # They tell rows with one timestamp apart.
    if output and output.lower().endswith(OUTPUT_TABLE_SUFFIXES):
        write_columns(columns, output)
    elif output and path.lower().endswith(measuring.RIG_SUFFIXES):  # Its angles keep each twist.
        io.write_motion(io.read_motion(path, rate=rate, joints=joints, up=up), output)
    elif output:
        from sk_egoheight.io._motion.room import whole_body

        with reading(path, "motion"):
            body = whole_body(path, motion, table, up, joints)
        io.write_motion(body, output)

    ranges = measuring.angle_ranges(table)
    measured = int(np.isfinite(table).any(axis=1).sum())
    if as_json:
        record = {"file": path, "frames": len(table), "frames_with_angles": measured}
        record |= {"unit": "deg", "ranges": ranges, "output": output}
        if not output:
            cells = (np.where(c == c, c, np.array(None)) for c in columns.values())
            record["angles"] = [
                dict(zip(columns, row, strict=True)) for row in zip(*cells, strict=True)
            ]
        print_json(record)
        return
    click.echo(f"{printable(path)}: angles in {measured} of {len(table)} frames")
    print_ranges(ranges)
    if output:
        click.echo(f"\nWrote {printable(output)}")
