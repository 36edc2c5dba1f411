"""The commands that learn and estimate poses."""

import click

from sk_egoheight.cli._poses.angles import angles
from sk_egoheight.cli._poses.predict import predict
from sk_egoheight.cli._poses.training import demo, evaluate, fit

pose = click.Group(
    "pose",
    commands=[angles, demo, evaluate, fit, predict],
    help="Estimate a person's pose from video.",
)
