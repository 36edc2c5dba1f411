"""Heights for many videos, from geometry or from a fitted model."""
