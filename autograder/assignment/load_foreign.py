"""Loading an Otter master or an nbgrader source notebook into our one model."""

from pathlib import Path

from msgspec.structs import replace

from autograder.assignment.model import Assignment, MasterCell
from autograder.assignment.nbgrader.source import NbgraderSource, is_nbgrader_source
from autograder.assignment.otter.master import OtterMaster, is_otter_master
from autograder.assignment.settings import SETTINGS_FILE, Settings, read_toml
from autograder.assignment.source import read_source
from autograder.assignment.wording import setup_cell
from autograder.errors import AssignmentError
from autograder.records.limits import Limits


def load_foreign(path: Path) -> Assignment:
    if path.suffix.lower() in (".rmd", ".qmd", ".r"):
        raise AssignmentError(f"{path}: R is not supported. Only Python notebooks are.")
    has_settings = (path.parent / SETTINGS_FILE).is_file()
    if has_settings and (path.parent / "checks").is_dir():
        raise AssignmentError(f"Give the assignment's folder, {path.parent}, not a file in it.")
    source = read_source(path)
    if not source.language.lower().startswith(("python", "ipython")):
        raise AssignmentError(f"{path}: {source.language} is not supported. Only Python is.")
    settings = Settings(title=path.stem)
    if has_settings:
        settings = read_toml(path.parent / SETTINGS_FILE, Settings)

    read: OtterMaster | NbgraderSource
    if is_otter_master(source):
        read = OtterMaster(path, source)
        read.cells.insert(0, _otter_setup(path.stem, settings, read))
    elif is_nbgrader_source(source):
        read = NbgraderSource(path, source)
        if settings.limits == Limits():
            seconds = max(read.config["timeout"] or 0, settings.limits.cell_seconds)
            settings = replace(settings, limits=Limits(cell_seconds=seconds))
    else:
        raise AssignmentError(
            f"{path} has neither Otter's question blocks nor nbgrader's graded cells. Give the "
            "notebook that holds the solutions, not the one that students receive."
        )
    if not read.questions:
        raise AssignmentError(f"{path} has no test and no manual question, so nothing to grade.")
    return Assignment(
        folder=str(path.parent.resolve()),
        name=path.stem,
        settings=settings,
        questions=tuple(read.questions),
        cells=tuple(read.cells),
        other_tool=read.other_tool(),
    )


def _otter_setup(name: str, settings: Settings, read: OtterMaster) -> MasterCell:
    checked = [q.name for q in read.questions if not q.written]
    code = (
        f"{setup_cell(name, settings)}\nfrom autograder.kernel.otter import stand_in\n\n"
        f"stand_in(check, {checked})"
    )
    return MasterCell(id="setup", kind="code", template=code, solution=code)
