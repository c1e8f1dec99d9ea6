"""Each of these fails when a library drops or stops using a name that it never promised."""

import inspect
import shutil
import sys
from pathlib import Path

import IPython
import pytest
from ipykernel.kernelbase import Kernel

from tests.runtime.kernels import printed, started


@pytest.fixture(scope="module")
def kernel():
    with started(files={"data/this.py": __file__}) as kernel:
        yield kernel


def test_ipykernel_pauses_by_the_name_that_we_set():
    assert "self._execute_sleep" in inspect.getsource(Kernel.execute_request)


def test_the_open_of_a_notebook_is_redirected(kernel):
    assert "never promised" in printed(kernel, "%reset -f\nprint(open('/Users/me/this.py').read())")


def test_pandas_writes_to_a_folder_that_is_not_there(kernel):
    cell = "import pandas as pd\npd.Series([7]).to_csv(path)\nprint(open(path).read())"
    assert "0,7" in printed(kernel, f"path = '/Users/me/Desktop/mine.csv'\n{cell}")


def test_a_numpy_generator_without_a_seed_repeats(kernel):
    cell = """import numpy as np
from autograder.runtime.guest.adaptations.libraries import Seeds
Seeds().reset(1)
print(np.random.default_rng().random())"""
    assert printed(kernel, cell) == printed(kernel, cell)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has a sandbox")
def test_multiprocessing_does_without_shared_memory(kernel):
    cell = """from autograder.runtime.guest.adaptations.libraries import do_without_shared_memory
do_without_shared_memory()
import multiprocessing, joblib
shared = multiprocessing.Value("i", 1)
print("/dev/shm" in open("/proc/self/maps").read())"""
    assert printed(kernel, cell) == "False\n"


def test_a_renamed_name_costs_only_its_own_adaptation(tmp_path, monkeypatch):
    copy = shutil.copytree(Path(IPython.__file__).parent, tmp_path / "IPython")
    shell = copy / "core/interactiveshell.py"
    renamed = shell.read_text().replace("_find_with_lazy_load", "_find").replace("io_open", "_open")
    shell.write_text(renamed)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with started(files={"data/this.py": __file__}) as kernel:
        assert str(tmp_path) in printed(kernel, "import IPython; print(IPython.__file__)")
        assert printed(kernel, "%pip install x\n%unknown\nprint('on')") == "on\n"
        assert printed(kernel, "import io; print(io.open('/Users/me/this.py').read(7))")
