"""The top-level command."""

import click

import sk_egoheight
from sk_egoheight.cli._height import demo, evaluate, fit
from sk_egoheight.cli._poses import pose
from sk_egoheight.cli._predict import predict
from sk_egoheight.cli._track import track


@click.group(
    commands=[demo, evaluate, fit, predict, track, pose],
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
)
@click.version_option(sk_egoheight.__version__)
def main() -> None:
    """Measure a wearable camera's height from a walk, and a person's pose from images."""
