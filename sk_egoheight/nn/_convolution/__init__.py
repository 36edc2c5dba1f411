"""The first layer of a stream, and the compiled loops that make it fast on a CPU."""
