"""Poses in new videos."""
