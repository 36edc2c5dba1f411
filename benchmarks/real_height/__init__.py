"""`estimate_height` on real footage, beside a constant guess and a pycolmap script."""
