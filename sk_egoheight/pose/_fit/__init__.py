"""Fitting one body to the keypoints of a whole clip."""
