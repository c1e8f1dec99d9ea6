"""Fetch an assignment's submissions into a folder that `grade` recognises."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from msgspec import json

from autograder.classroom.summary import ShowProgress, quietly
from autograder.errors import AutograderError
from autograder.files import PARTIAL, replacing, write_file
from autograder.platforms.api.connect import connect
from autograder.platforms.api.remote import RemoteAssignment, RemoteFile, RemoteSubmission
from autograder.platforms.api.transport import Refused, Unavailable
from autograder.platforms.intake.download import safe_id
from autograder.platforms.intake.layouts import PULL_INDEX, Pulled
from autograder.platforms.matching import short_digest


@dataclass
class PullSummary:
    title: str
    folder: Path
    students: int = 0
    downloaded: int = 0  # files; the others were there already
    without_files: list[str] = field(default_factory=list)
    remarks: dict[str, list[str]] = field(default_factory=dict)  # and whom each concerns
    failed: dict[str, str] = field(default_factory=dict)


def pull(address: str, out: str | Path, *, progress: ShowProgress = quietly) -> PullSummary:
    """Pulling into the same folder again fetches only what is new.

    A replaced attempt leaves the index and stays on disk, since the platform may have no copy.
    """
    folder = Path(out)
    index = folder / PULL_INDEX
    if not index.is_file() and folder.exists() and any(folder.iterdir()):
        raise AutograderError(f"{folder} holds other files. Pull into a new folder.")
    with connect(address) as remote:
        summary = PullSummary(remote.title, folder)
        by_folder: dict[str, list[RemoteSubmission]] = defaultdict(list)
        for submission in remote.submissions():
            for remark in submission.remarks:
                summary.remarks.setdefault(remark, []).append(_label(submission))
            if submission.files:
                by_folder[_folder_name(submission)].append(submission)
            elif not submission.remarks:
                summary.without_files.append(_label(submission))
        pulled = Pulled({})
        if not index.is_file():
            write_file(index, json.encode(pulled))
        unavailable_in_a_row = 0
        for done, (name, team) in enumerate(by_folder.items(), 1):
            try:
                for file in team[0].files:
                    target = _local_path(file, folder / name)
                    if not target.is_file():
                        _download(remote, file, target)
                        summary.downloaded += 1
                pulled.folders[name] = tuple(member.student for member in team)
                summary.students += len(team)
                unavailable_in_a_row = 0
            except (Refused, Unavailable) as error:
                summary.failed |= {_label(member): f"{file.path}: {error}" for member in team}
                if isinstance(error, Unavailable):
                    unavailable_in_a_row += 1
                if unavailable_in_a_row == 3:
                    raise
            progress("Downloading", done, len(by_folder))
    write_file(index, json.format(json.encode(pulled)))
    for path in folder.rglob(f"{PARTIAL}*"):
        path.unlink()
    return summary


def _folder_name(submission: RemoteSubmission) -> str:
    """New for each attempt, and the same for the members of a group."""
    student = submission.student
    files = [(file.path, file.size) for file in submission.files]
    digest = short_digest(repr((student.attempt, files)))
    owner = f"group-{student.group}" if student.group else student.student_id
    return f"submission-{safe_id(owner)}-{digest}"


def _local_path(file: RemoteFile, folder: Path) -> Path:
    *parents, name = [part for part in file.path.split("/") if part.strip(".")] or ["file"]
    stem, suffix = Path(name).stem, Path(name).suffix
    safe_suffix = safe_id(suffix) if suffix else ""
    return folder.joinpath(*map(safe_id, parents), safe_id(stem) + safe_suffix)


def _download(remote: RemoteAssignment, file: RemoteFile, target: Path) -> None:
    with replacing(target) as stream:
        remote.download(file, stream)
        # Moodle sends its errors, and a login page comes, with status 200.
        if stream.tell() != file.size:
            raise Refused(f"{stream.tell()} bytes came instead of {file.size}")


def _label(submission: RemoteSubmission) -> str:
    return f"{submission.student.name} ({submission.student.student_id})".strip()
