"""The share that every interval and band holds, and its half-width for a normal variable."""

from statistics import NormalDist

COVERAGE = 0.9
Z_90 = NormalDist().inv_cdf((1 + COVERAGE) / 2)  # 1.645 standard deviations
