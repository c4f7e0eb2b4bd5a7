"""Each module is one server: python -m bench.servers.NAME MODEL_URL PORT"""

import os
import resource
import sys
import threading
import time
from pathlib import Path

TOKEN = "a-token-for-the-benchmark"


def _peak_bytes() -> int:
    if sys.platform == "darwin":
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    # Linux's ru_maxrss starts at the size of the parent process.
    return 1024 * int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])


def report_when_asked() -> None:
    """For each input line, print the process's CPU seconds and peak bytes so far. End when the input closes."""
    reports = os.dup(1)
    os.dup2(2, 1)

    def report() -> None:
        for _ in sys.stdin:
            os.write(reports, f"{time.process_time()} {_peak_bytes()}\n".encode())
        os._exit(0)

    threading.Thread(target=report, daemon=True).start()
