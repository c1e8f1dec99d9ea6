import subprocess
import sys

import psutil
import pytest

from autograder.runtime.host import usage
from autograder.runtime.protocol import Stopped
from tests.runtime.kernels import printed, started


def test_a_wait_is_seen_where_psutil_calls_every_process_running(monkeypatch):
    """As on Windows and macOS."""
    with started() as kernel:
        monkeypatch.setattr(psutil.Process, "status", lambda _: psutil.STATUS_RUNNING)
        monkeypatch.setattr(usage, "sys", type("OtherSystem", (), {"platform": "darwin"}))
        with pytest.raises(Stopped, match="waited for more"):
            printed(kernel, "import time; time.sleep(10)", seconds=0.5)


def test_a_footprint_counts_a_process_that_has_ended():
    work = "import time\nheld = b'x' * (80 << 20)\nwhile time.process_time() < 0.6: pass"
    with usage.measuring(tick_seconds=0.02) as footprint:
        subprocess.run([sys.executable, "-S", "-c", work], check=True)
    assert footprint.memory_mb > 80
    assert footprint.cpu_seconds > 0.3
