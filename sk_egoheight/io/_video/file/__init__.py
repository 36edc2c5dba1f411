"""Video files, through FFmpeg.

1. `scan.py` reads every packet once, and `damage.py` checks that none is missing.
2. `index.py` lists the frames: their times (`clock.py`) and the packets that each one needs.
3. `decoding.py` decodes the chosen frames, and `display.py` shows them as a player would.

`container.py` and `decoder.py` wrap FFmpeg. What it does not pass on is read from the file's bytes,
by `structure.py` and `aperture.py`, or from a packet's, by `bitstream.py`.
"""
