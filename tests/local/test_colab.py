"""The first cell, against a stand-in for Colab: its versions of the libraries, and its upload."""

import json
import subprocess
import venv

import nbformat
import pytest
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient

from autograder.assignment.settings import Settings
from autograder.assignment.wording import setup_cell
from tests.local.small_course import built

pytestmark = pytest.mark.slow  # it installs from the package index

COLABS = ["ipykernel==6.17.1", "ipython==7.34.0", "pandas==2.2.2", "numpy==2.0.2"]
COLABS += ["tornado==6.4.2", "jupyter_client==7.4.9"]
FILES_MODULE = """
import shutil
def upload():
    shutil.copy({bundle!r}, "student (1).zip")
    return {{"student (1).zip": b""}}
"""


@pytest.fixture(scope="module")
def runtime(tmp_path_factory):
    root = tmp_path_factory.mktemp("colab")
    venv.create(root, with_pip=True)
    python = root / "bin/python"
    subprocess.run([python, "-m", "pip", "install", "-q", "--no-compile", *COLABS], check=True)
    colab = next(root.glob("lib/*/site-packages")) / "google/colab"
    colab.mkdir(parents=True)
    (colab / "files.py").write_text(FILES_MODULE.format(bundle=str(built().student_zip)))
    (root / "kernels/colab").mkdir(parents=True)
    argv = [str(python), "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    kernel = {"argv": argv, "env": {"COLAB_RELEASE_TAG": "stand-in"}}
    (root / "kernels/colab/kernel.json").write_text(json.dumps(kernel))
    return root


@pytest.mark.parametrize("downloads", [False, True])
def test_the_first_cell_installs_and_keeps_colabs_libraries(runtime, url, tmp_path, downloads):
    first = setup_cell("small", Settings(title="", student_zip_url=url if downloads else ""))
    sources = [
        first,
        first,
        "guess = ?",
        "guess = len(open('data/given.csv').read())",
        'check("guess")',
    ]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)))
    specs = KernelSpecManager(kernel_dirs=[str(runtime / "kernels")])
    manager = AsyncKernelManager(kernel_name="colab", kernel_spec_manager=specs)
    resources = {"metadata": {"path": str(tmp_path)}}
    NotebookClient(notebook, manager, allow_errors=True, resources=resources).execute(
        cleanup_kc=True
    )

    installed, again, blank, _, checked = (cell.outputs for cell in notebook.cells)
    assert installed[-1].get("text", "").endswith("Ready.\n"), installed
    assert again == []
    assert "guess is still ?" in blank[0].traceback[0]
    assert "2 of 2 points" in checked[0].data["text/plain"]
    frozen = subprocess.check_output([runtime / "bin/python", "-m", "pip", "freeze"], text=True)
    assert set(COLABS) <= set(frozen.split())
