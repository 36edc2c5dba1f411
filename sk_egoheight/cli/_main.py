"""The top-level command."""

import atexit
import gc

import click

from sk_egoheight import __version__
from sk_egoheight.cli._heights.predict import predict
from sk_egoheight.cli._heights.track import track
from sk_egoheight.cli._heights.training import demo, evaluate, fit
from sk_egoheight.cli._poses import pose


@click.group(
    commands=[demo, evaluate, fit, predict, track, pose],
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
)
@click.version_option(__version__)
def main() -> None:
    """Measure a wearable camera's height from a walk, and a person's pose from images."""
    # Python's last garbage collection would spend 0.3 s on the libraries' own objects.
    atexit.register(gc.freeze)
