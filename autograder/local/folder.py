"""A student's folder: which files are their own work, and which came in the bundle."""

from pathlib import Path

from autograder.assignment.manifest import MANIFEST_FILE, Manifest, find_manifest
from autograder.errors import AutograderError
from autograder.platforms.intake.files import CLUTTER_NAMES, is_notebook
from autograder.records.submission import Submission

SUBMISSION_ENDING = "-submission.zip"
_FROM_THE_BUNDLE = {MANIFEST_FILE, "README.md", "requirements.txt", "pytest.ini", "checks", "setup"}
_COLAB = {"drive", "sample_data", "student.zip"}
_MOST_MB, _MOST_FILES = 100, 2000


def open_work(notebook: str | Path) -> tuple[Manifest, Submission]:
    """The same files are checked and handed in, so that the two cannot disagree."""
    path = Path(notebook).resolve()
    if not path.is_file():
        raise AutograderError(f"{notebook} is not a file. Give the path of your .ipynb notebook.")
    manifest = find_manifest(path.parent)
    root = manifest.assignment.root
    own = {file.name for file in manifest.assignment.file_table() if file.handed_in}
    left_out = {root / name for name in _FROM_THE_BUNDLE | _COLAB | (manifest.files.keys() - own)}
    helpers: dict[str, str] = {}
    _find_helpers(path.parent, "", left_out, helpers)
    sizes = {name: Path(file).stat().st_size / 2**20 for name, file in helpers.items()}
    if sum(sizes.values()) > _MOST_MB:
        largest = max(sizes, key=sizes.__getitem__)
        raise AutograderError(
            f"Your own files in {path.parent} come to over {_MOST_MB} MB, too much to hand in. "
            f"Move out what the notebook does not need; the largest is {largest}."
        )
    return manifest, Submission(student_id=path.stem, notebook=str(path), helpers=helpers)


def _find_helpers(folder: Path, prefix: str, left_out: set[Path], found: dict[str, str]) -> None:
    for path in sorted(folder.iterdir()):
        name = path.name.lower()
        if path in left_out or name[0] == "." or name in CLUTTER_NAMES:
            continue
        if path.is_file() and not is_notebook(name) and not name.endswith(SUBMISSION_ENDING):
            found[prefix + path.name] = str(path)
        elif path.is_dir() and not path.is_symlink() and not _is_environment(path):
            _find_helpers(path, f"{prefix}{path.name}/", left_out, found)
        if len(found) > _MOST_FILES:
            raise AutograderError(
                f"{folder} holds over {_MOST_FILES:,} files of your own, too many to hand in. "
                "Move out what the notebook does not need."
            )


def _is_environment(folder: Path) -> bool:
    return (folder / "pyvenv.cfg").exists() or (folder / "conda-meta").exists()
