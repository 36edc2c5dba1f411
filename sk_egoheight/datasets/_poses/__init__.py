"""Videos beside motion capture: listing them, choosing the targets, and pairing by time."""
