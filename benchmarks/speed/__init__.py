"""One module an area. Its `headline()` yields the manual's rows, and `further()` the rest."""
