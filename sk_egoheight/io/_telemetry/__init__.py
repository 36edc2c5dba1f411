"""What sensors recorded beside a video: a GoPro's own track, or a table."""
