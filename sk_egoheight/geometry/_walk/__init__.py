"""`video` measures each `window` as `segment`s, and `combination` makes one walk of them."""
