import pytest

from tests.runtime.kernels import printed, started

NO_OTTER = """import importlib.util, unittest.mock
from autograder.kernel.otter import stand_in
with unittest.mock.patch("importlib.util.find_spec", return_value=None):
    stand_in()
"""


@pytest.fixture(scope="module")
def kernel():
    with started() as kernel:
        yield kernel


def test_numpy_saves_and_loads_text_in_a_folder_that_is_not_there(kernel):
    cell = """import numpy as np
np.savetxt("/Users/me/out/values.txt", [1, 2])
print(np.loadtxt(fname="/Users/me/out/values.txt"))"""
    assert printed(kernel, cell) == "[1. 2.]\n"


def test_a_redirected_file_can_be_copied_and_removed(kernel):
    cell = """import os, shutil
open("mine.txt", "w").close()
copy = shutil.copy2("mine.txt", "/Users/me/out/copy.txt")
print(os.path.exists(copy), os.remove(copy), os.path.exists(copy))"""
    assert printed(kernel, cell) == "True None False\n"


def test_a_magic_that_the_same_cell_loads_is_the_real_one(kernel):
    extension = """%%writefile greeting.py
def load_ipython_extension(shell):
    shell.register_magic_function(lambda line: print("hello", line), "line", "greet")"""
    printed(kernel, extension)
    assert printed(kernel, "%greet nobody\n%load_ext greeting\n%greet Ada") == "hello Ada\n"


def test_a_magic_in_a_function_sees_its_variables(kernel):
    assert "42" in printed(kernel, "def timed(n):\n    %time print(n)\ntimed(42)")


def test_otters_helpers_work_without_otter(kernel):
    cell = """import os, otter
from otter.utils import chdir, get_variable_type, hide_outputs
from otter.test_files import test_case
os.mkdir("inner")
with chdir("inner"), hide_outputs():
    print(os.path.basename(os.getcwd()), otter.utils.get_variable_type(1))
print(os.path.basename(os.getcwd()), test_case(points=1)(abs)(-2), hasattr(otter.utils, "__file__"))
"""
    assert printed(kernel, NO_OTTER + cell) == "inner builtins.int\nwork 2 False\n"
