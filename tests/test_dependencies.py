"""What the code imports is what pyproject.toml declares, for each way of installing it."""

import ast
import sys
import tomllib
from functools import cache
from importlib import metadata
from pathlib import Path

import grimp
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
# These are installed only on Linux, so elsewhere nothing tells what provides them.
LINUX_ONLY = {"py_landlock": ["py-landlock"], "pyseccomp": ["pyseccomp"]}
PROVIDERS = LINUX_ONLY | metadata.packages_distributions()

# The modules that are run under each extra. All that they import is followed.
STUDENT = ["local", "checks", "kernel", "runtime", "grading", "cli.check", "cli.submit"]
ENTRY_POINTS = {"": STUDENT, "sandbox": [*STUDENT, "gradescope"], "instructor": [""]}
# Imports that an install can do without, since they are reached only in the case given.
OPTIONAL = {
    ("autograder.runtime.guest.", "matplotlib"): "the notebook uses it",
    ("autograder.runtime.guest.", "sklearn"): "the notebook uses it",
    ("autograder.runtime.guest.", "torch"): "the notebook uses it",
    ("autograder.checks.diagnose.", "sklearn"): "the answer is one of its models",
    ("autograder.checks.diagnose.", "torch"): "the answer is one of its models",
    ("autograder.runtime.guest.sandbox", "py_landlock"): "a sandbox is asked for",
    ("autograder.runtime.guest.sandbox", "pyseccomp"): "a sandbox is asked for",
    ("autograder.cluster.", "distributed"): "a cluster is asked for",
    ("autograder.platforms.tables", "bs4"): "a table is read, which Gradescope never does",
}
NEEDED_WITHOUT_AN_IMPORT = {"tzdata"}  # zoneinfo reads it where the system has no time zones


def requirements(extra):
    """Those of the base install, of the extra, and of the extras that it includes."""
    found = list(map(Requirement, PROJECT["dependencies"]))
    for wanted in map(Requirement, PROJECT["optional-dependencies"].get(extra, [])):
        if wanted.name == PROJECT["name"]:
            found += [each for included in wanted.extras for each in requirements(included)]
        else:
            found.append(wanted)
    return found


def declared(extra):
    return {canonicalize_name(wanted.name) for wanted in requirements(extra)}


def providers(library):
    return set(map(canonicalize_name, PROVIDERS.get(library, [library])))


def is_library(module):
    return module.partition(".")[0] not in {"autograder", "tests", *sys.stdlib_module_names}


@cache
def graph():
    return grimp.build_graph(
        "autograder",
        include_external_packages=True,
        exclude_type_checking_imports=True,
        cache_dir=None,
    )


def imports_from(entry_points):
    """Pairs of one of our modules and a library that it imports."""
    reached = set()
    for name in entry_points:
        package = f"autograder.{name}".rstrip(".")
        reached |= {package, *graph().find_descendants(package)}
        reached |= graph().find_upstream_modules(package, as_package=True)
    return {
        (module, imported)
        for module in reached
        for imported in graph().find_modules_directly_imported_by(module)
        if is_library(imported)
    }


def libraries_in(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.partition(".")[0]


@pytest.mark.parametrize("extra", ENTRY_POINTS, ids=lambda extra: extra or "student")
def test_an_install_has_what_its_code_imports(extra):
    undeclared = [
        (module, library)
        for module, library in sorted(imports_from(ENTRY_POINTS[extra]))
        if not providers(library) & declared(extra)
        if not any(module.startswith(where) and library == what for where, what in OPTIONAL)
    ]
    assert undeclared == []


def test_the_extras_together_are_exactly_what_the_code_imports():
    imported = {name for _, library in imports_from([""]) for name in providers(library)}
    assert declared("cluster") | declared("course") == imported | NEEDED_WITHOUT_AN_IMPORT


def test_students_install_nothing_that_only_instructors_use():
    imported = {name for _, library in imports_from(STUDENT) for name in providers(library)}
    assert declared("") <= imported


def test_the_tests_import_only_what_is_declared():
    imported = {library for path in ROOT.glob("tests/**/*.py") for library in libraries_in(path)}
    libraries = sorted(filter(is_library, imported))
    assert [library for library in libraries if not providers(library) & declared("dev")] == []


def test_every_requirement_is_pinned_at_a_version_that_it_allows():
    lines = (ROOT / "constraints.txt").read_text(encoding="utf-8").split()
    pins = {canonicalize_name(name): version for name, version in (s.split("==") for s in lines)}
    for wanted in requirements("dev"):
        assert pins[canonicalize_name(wanted.name)] in wanted.specifier
