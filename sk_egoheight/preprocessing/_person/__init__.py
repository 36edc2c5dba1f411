"""Finding the person in a frame, and cutting out their window."""
