"""Biovision Hierarchy (BVH) files."""
