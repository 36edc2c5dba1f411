"""The splits, baseline and scores for poses."""
