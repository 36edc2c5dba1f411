"""What a reconstruction shows: which way is up, the ground, the room, and the gait."""
