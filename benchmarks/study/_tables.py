"""The study's tables, with the paper's own figures beside ours."""

from typing import Any

import numpy as np
import pandas as pd

from benchmarks.study._trials import HEIGHT
from sk_egoheight.evaluation._heights.scores import absolute_errors, score_method

CLASS_SPLITS = ("static", "dynamic", "static to dynamic", "static to dynamic, same people")
CROSSINGS = ("static to dynamic", "dynamic to static")
BASELINES = ("mean", "mean of the mount", "commonest class", "true height")
_KEYS = ["method", "kernel", "training_frames", "classes", "split"]
_PAPER = "Paper, other data"
_PAPER_BEST = {3: 93.75, 5: 78.15, 11: 72.23}
_PAPER_HOG = {
    (3, "static"): 64.69,
    (5, "static"): 61.15,
    (11, "static"): 44.25,
    (5, "dynamic"): 39.73,
    (11, "dynamic"): 25.80,
    (3, "static to dynamic, same people"): 55.25,
}
_PAPER_ERRORS = {
    "temporal": "18.03 / 549 / 0.46",
    "spatial": "19.51 / 603 / 0.43",
    "two-stream (1 unit)": "14.53 / 324 / 0.58",
    "two-stream (50 units)": "14.04 / 303 / 0.65",
}
_PAPER_CROSSINGS = {"temporal": "27.4 / 18.8", "spatial": "40.5 / 27.4"}


def is_baseline(methods: pd.Series) -> pd.Series:
    """Which methods look at no video."""
    return methods.str.removesuffix(", binned").isin(BASELINES)


def accuracy(rows: pd.DataFrame) -> pd.DataFrame:
    """Per cent right `per_video` and `per_frame`. A refused video counts as wrong."""
    rows = rows[rows.classes != HEIGHT]
    # Whoever is told the mount has nothing to find out about it.
    rows = rows[(rows.method != "mean of the mount, binned") | (rows.classes != 3)]
    groups = rows.assign(right=rows.predicted == rows.truth).groupby(_KEYS, sort=False)
    per_frame = groups.frames_right.sum() / groups.frames.sum()
    scores = pd.DataFrame({"per_video": groups.right.mean(), "per_frame": per_frame})
    return (100 * scores).reset_index()


def _cell(score: Any) -> str:
    per_frame = "" if pd.isna(score.per_frame) else f" ({score.per_frame:.0f})"
    return f"{score.per_video:.0f}{per_frame}"


def _name(scores: pd.DataFrame) -> pd.Series:
    return scores.method + (", " + scores.kernel).where(scores.kernel != "none", "")


def _spread(scores: pd.DataFrame, columns: pd.Series) -> pd.DataFrame:
    """One line per method and kernel, in the order of the parts."""
    cells: dict[str, dict[str, str]] = {}
    for name, column, score in zip(_name(scores), columns, scores.itertuples(), strict=True):
        cells.setdefault(name, {})[column] = _cell(score)
    table = pd.DataFrame(cells.values(), list(cells), list(dict.fromkeys(columns)))
    return table.rename_axis("Method")


def _bootstrap(values: pd.Series, people: pd.Series) -> list[float] | None:
    """A mean's 95 % interval from resampling people, which keeps a share within 0 and 100 %."""
    totals = values.groupby(people).agg(["sum", "count"]).query("count > 0").to_numpy()
    if (count := len(totals)) < 2:
        return None
    draws = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), 2000)
    sums, counts = (draws @ totals).T
    return np.percentile(sums / counts, [2.5, 97.5]).tolist()


def _best(rows: pd.DataFrame, overall: pd.DataFrame) -> pd.DataFrame:
    """The best method for each number of classes, beside the default one."""
    lines = {}
    for count, scores in overall[~is_baseline(overall.method)].groupby("classes"):
        best = scores.loc[[scores.per_video.idxmax()]]
        own = rows.merge(best, on=_KEYS)
        low, high = _bootstrap(100 * (own.predicted == own.truth), own.person)
        beside = overall[overall.classes == count].groupby("method").per_video.max()
        lines[count] = {
            "Best method": _name(best).item(),
            "Videos right, %": f"{best.per_video.item():.1f}",
            "95 % interval": f"{low:.0f} to {high:.0f}",
            "auto, binned": _number(beside.get("auto, binned"), 1),
            "Commonest class": _number(beside["commonest class"], 1),
            _PAPER: _PAPER_BEST[count],
        }
    return pd.DataFrame(lines).T.rename_axis("Classes")


def _by_background(scores: pd.DataFrame, count: int) -> pd.DataFrame:
    own = scores[(scores.classes == count) & scores.split.isin(CLASS_SPLITS)]
    if own.empty:
        return pd.DataFrame()
    table = _spread(own, own.split).reindex(columns=CLASS_SPLITS)
    paper = {split: f"({value:.2f})" for (n, split), value in _PAPER_HOG.items() if n == count}
    table.loc[f"{_PAPER}: HOG, linear"] = pd.Series(paper)
    return table.rename(columns=str.capitalize)


def _errors(rows: pd.DataFrame) -> dict[tuple[str, str], dict[str, Any]]:
    heights = rows[(rows.classes == HEIGHT) & (rows.method != "true height")]
    heights = heights.assign(height_cm=heights.truth, predicted_cm=heights.predicted, low_cm=None)
    return {
        key: score_method(own) | {"mae_interval_cm": _bootstrap(absolute_errors(own), own.person)}
        for key, own in heights.groupby(["method", "split"], sort=False)
    }


def _number(value: float | None, digits: int) -> str:
    return "" if value is None else f"{value:.{digits}f}"


def _table_1(errors: dict[tuple[str, str], dict[str, Any]]) -> pd.DataFrame:
    lines = {
        method: {
            "MAE, cm": _number(score["mae_cm"], 1),
            "95 % interval": " to ".join(f"{end:.1f}" for end in score["mae_interval_cm"] or ()),
            "MSE, cm²": _number(score["mse_cm2"], 0),
            "R²": _number(score["r2"], 2),
            "Refused": score["refused"],
            f"{_PAPER}: MAE / MSE / R²": _PAPER_ERRORS.get(method),
        }
        for (method, split), score in errors.items()
        if split == "all"
    }
    return pd.DataFrame(lines).T.rename_axis("Method")


def _table_2(errors: dict[tuple[str, str], dict[str, Any]]) -> pd.DataFrame:
    splits = [f"{crossing}{people}" for people in ("", ", same people") for crossing in CROSSINGS]
    lines: dict[str, dict[str, Any]] = {}
    for (method, split), score in errors.items():
        if split in splits:
            cell = f"{_number(score['mae_cm'], 1)} ({_number(score['mse_cm2'], 0)})"
            refused = f", {score['refused']} refused" if score["refused"] else ""
            line = lines.setdefault(method, dict.fromkeys(map(str.capitalize, splits)))
            line[split.capitalize()] = cell + refused
            line[f"{_PAPER}: MAE from static / dynamic"] = _PAPER_CROSSINGS.get(method)
    return pd.DataFrame(lines).T.rename_axis("Method")


def make_tables(rows: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The tables by name. One is empty where the data or the finished parts give it no rows."""
    scores, errors = accuracy(rows), _errors(rows)
    usual, drawn = scores[scores.training_frames == 0], scores[scores.training_frames > 0]
    overall = usual[usual.split == "all"]
    return {
        "best": _best(rows, overall),
        "classes": _spread(overall, overall.classes.astype(str) + " classes"),
        **{f"figure-4-{count}-classes": _by_background(usual, count) for count in _PAPER_BEST},
        "figure-3": _spread(drawn, drawn.training_frames.astype(str)),
        "table-1": _table_1(errors),
        "table-2": _table_2(errors),
    }


def as_markdown(table: pd.DataFrame) -> str:
    """A pipe table, with the names on the left and the figures on the right."""
    cells = table.astype(object).fillna("").reset_index()
    lines = [cells.columns, ["---"] + ["--:"] * table.shape[1], *cells.to_numpy()]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)
