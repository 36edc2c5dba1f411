"""Time one call in a new process, as the peer is. The arguments are VIDEO and OUTPUT.npz."""

import sys
import time

import numpy as np

from sk_egoheight import estimate_pose

if __name__ == "__main__":
    started = time.perf_counter()
    estimate_pose(sys.argv[1])
    np.savez(sys.argv[2], seconds=time.perf_counter() - started)
