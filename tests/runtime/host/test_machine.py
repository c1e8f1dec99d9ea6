import sys

import pytest

from autograder.errors import AutograderError
from autograder.runtime.host.machine import strongest_isolation
from tests.runtime.kernels import UNCONFINED


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has a sandbox")
@pytest.mark.parametrize(
    ("file", "content", "next_step"),
    [
        ("sitecustomize.py", "import sys; sys.modules['pyseccomp'] = None", "pip install"),
        ("pyseccomp.py", "raise RuntimeError('in any words')", "libseccomp package"),
    ],
)
def test_a_missing_library_is_named_with_the_next_step(
    tmp_path, monkeypatch, file, content, next_step
):
    (tmp_path / file).write_text(content)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with pytest.raises(AutograderError, match=next_step) as refusal:
        strongest_isolation(UNCONFINED)
    assert "Traceback" not in str(refusal.value)
