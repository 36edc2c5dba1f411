"""Drawings of a measured walk, and its report."""
