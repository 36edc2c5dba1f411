import os
import subprocess
import sys

import pytest


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="no way to limit the cores")
def test_only_the_cores_that_the_process_may_use_are_shared_out(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    script = (
        "import os; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])\n"
        "from sk_egoheight._utils.threads import thread_budget; print(thread_budget())"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "1\n"
