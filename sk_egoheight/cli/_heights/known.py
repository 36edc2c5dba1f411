"""The options by which users say what they know of a walk."""

from typing import Any

import click

from sk_egoheight.cli._common import option_group


def _priors(context: click.Context, option: click.Parameter, pairs: tuple[str, ...]) -> Any:
    if not pairs:
        return None
    from sk_egoheight.geometry import Priors

    names, sizes = vars(Priors()), {}
    try:
        for name, _, value in (pair.partition("=") for pair in pairs):
            if (name := name.replace("-", "_")) not in names or not value:
                raise ValueError(f"give NAME=VALUE, with one of {', '.join(names)}")
            sizes[name] = float(value)
        return Priors(**sizes)
    except ValueError as error:
        raise click.BadParameter(str(error)) from error


known_options = option_group(
    click.option("--fov", type=float, help="Degrees across the picture's longer side."),
    click.option(
        "--fps", type=float, help="Frames captured a second: for folders and slow motion."
    ),
    click.option("--imu", metavar="TABLE", help="A table of time and acceleration."),
    click.option("--start", type=float, help="Use the video from this second on."),
    click.option("--end", type=float, help="Use the video up to this second."),
    click.option("--speed", type=float, help="Walking speed in m/s."),
    click.option("--step-length", type=float, help="Length of one step, in metres."),
    click.option("--ceiling", type=float, help="Height of the ceiling, in cm."),
    click.option("--path-width", type=float, help="Width of the corridor or path, in metres."),
    click.option(
        "--mount",
        type=click.Choice(["waist", "chest", "head", "hand"]),
        help="Where the camera is carried.",
    ),
    click.option(
        "--prior",
        "priors",
        metavar="NAME=VALUE",
        multiple=True,
        callback=_priors,
        help="What is usual here: stature_cm, door_cm or ceiling_cm, or its relative spread, "
        "as in stature_spread=0.08. Repeat for several.",
    ),
    click.option(
        "--insist", is_flag=True, help="Keep these values where the footage contradicts them."
    ),
)
