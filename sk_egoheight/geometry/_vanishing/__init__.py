"""Vanishing points of single images: line segments, their three axes, and corridor edges."""
