"""Drawings of poses, and their reports."""
