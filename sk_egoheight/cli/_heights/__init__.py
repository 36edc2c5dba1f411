"""The commands that learn and estimate camera heights."""
