"""The splits, baselines and scores for heights."""
