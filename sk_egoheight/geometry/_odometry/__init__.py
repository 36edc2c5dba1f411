"""From frames to maps: tracking, initialisation, incremental mapping and bundle adjustment."""
