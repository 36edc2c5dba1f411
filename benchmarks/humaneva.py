"""Table 1 of Zhao et al. on your own copy of HumanEva-I: ``python -m benchmarks.humaneva ROOT``.

For each action, one model is trained on the training split of S1 to S3 as camera C1 sees them,
and scored on their validation split.
"""

from typing import Any

import click

from sk_egoheight import evaluate_poses, load_humaneva
from sk_egoheight._utils.text import number
from sk_egoheight.cli._common import seed_option, work_command
from sk_egoheight.cli._printing import print_json, print_table
from sk_egoheight.evaluation._poses.splits import take_rows

PUBLISHED = {"Walking": 6.38, "Jog": 4.21, "Box": 6.15}


@work_command
@click.argument("root")
@click.option("--method", "methods", multiple=True, default=["bow", "auto"], help="Repeatable.")
@click.option("--step", type=click.IntRange(min=1), default=1, help="Use every Nth frame.")
@click.option("--drop-inverted-heads", is_flag=True, help="Leave out S3's mislabelled frames.")
@seed_option
def main(
    root: str, step: int, drop_inverted_heads: bool, seed: int, as_json: bool, **options: Any
) -> None:
    """Print the mean angular error, in degrees, for walking, jogging and boxing."""
    sets = {
        action: [load_humaneva(root, s, actions=action, step=step) for s in ("train", "validate")]
        for action in PUBLISHED
    }
    results = {}
    for action, pair in sets.items():
        train, test = (take_rows(s, ~s.head_inverted) if drop_inverted_heads else s for s in pair)
        summary = evaluate_poses(train, test=test, random_state=seed, **options).summary()
        inverted = sum(int(part.head_inverted.sum()) for part in pair)
        results[action] = summary | {"train_frames": len(train.poses), "inverted_heads": inverted}
    if as_json:
        print_json(results)
        return
    scores = [result["methods"] | result["baselines"] for result in results.values()]
    rows = [[name, *(number(score[name]["error"], 2) for score in scores)] for name in scores[0]]
    rows.append(["published (other angles, other frames)", *PUBLISHED.values()])
    for label, key in (
        ("training frames", "train_frames"),
        ("validation frames", "frames"),
        ("of those, no person found", "refused"),
        ("frames with an inverted head", "inverted_heads"),
    ):
        rows.append([label, *(result[key] for result in results.values())])
    print_table(["error, degrees", *results], rows)


if __name__ == "__main__":
    main()
