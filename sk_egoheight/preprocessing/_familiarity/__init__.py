"""Knowing again the place and the lens of the training videos, for which alone a model holds."""
