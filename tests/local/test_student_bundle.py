import io
import subprocess
import sys
import zipfile
from email import message_from_bytes

import pytest
from packaging.requirements import Requirement

from autograder.assignment.load import load_assignment
from autograder.authoring import libraries
from autograder.authoring.wheel import wheel, wheel_name
from autograder.errors import AssignmentError
from tests.local import small_course


def test_the_zip_is_one_folder_without_secrets():
    with zipfile.ZipFile(small_course.built().student_zip) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    assert {name.removeprefix("small/") for name in files} == {
        *("README.md", "small.ipynb", "assignment.json", "pytest.ini", "requirements.txt"),
        *("data/given.csv", "checks/public.py", "setup/colab.py", f"setup/{wheel_name()}"),
    }
    text = b"".join(content for name, content in files.items() if not name.endswith(".whl"))
    assert not any(secret in text for secret in (b"7777", b"double(25)", b"test_unseen"))


def test_the_wheel_installs_and_runs_without_an_index(folder, tmp_path):
    install = ["pip", "install", "-q", "--no-index", "--no-deps", "--no-compile", "--target"]
    wheel_path = (folder / "requirements.txt").read_text().split()[0]
    subprocess.run([sys.executable, "-m", *install, tmp_path / "site", wheel_path], cwd=folder)
    where = "import autograder.cli; print(autograder.__file__)"
    found = subprocess.check_output([sys.executable, "-c", where], cwd=tmp_path / "site", text=True)
    assert found.startswith(str(tmp_path))
    assert (tmp_path / "site/bin/autograder").exists()


def test_the_wheel_asks_for_nothing_heavy_and_never_for_itself():
    with zipfile.ZipFile(io.BytesIO(wheel())) as archive:
        (name,) = (name for name in archive.namelist() if name.endswith("/METADATA"))
        required = list(
            map(Requirement, message_from_bytes(archive.read(name)).get_all("Requires-Dist"))
        )
    assert not any("autograder" in requirement.name for requirement in required)
    base = {requirement.name for requirement in required if not requirement.marker}
    assert "pytest" in base
    assert not base & {"flask", "waitress", "requests", "torch", "jupyterlab"}


def test_libraries_are_found_from_imports(scaffold_copy):
    with (scaffold_copy / "master.py").open("a") as master:
        master.write("\n# %%\nimport os, yaml as y\nfrom torch.nn import Linear\nimport mine\n")
    with (scaffold_copy / "checks/hidden.py").open("a") as hidden:
        hidden.write("import bs4\n")
    assignment = load_assignment(scaffold_copy)
    students = libraries.libraries(assignment, for_students=True)
    assert students == ["matplotlib", "numpy", "pandas", "pyyaml", "scikit-learn", "torch"]
    assert libraries.libraries(assignment, for_students=False) == ["beautifulsoup4", *students]


def test_a_library_that_cannot_be_pinned_stops_the_build():
    with pytest.raises(AssignmentError, match="needs not-here, which is not installed"):
        libraries.pinned_for_linux(["not-here"])
