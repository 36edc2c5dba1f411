"""`estimate_pose` beside MediaPipe on real footage: python -m benchmarks.real_pose."""
