"""Grade a class: intake, then whatever changed through the grader, then the output folder."""

import shutil
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import Any, Protocol

from filelock import Timeout
from msgspec.structs import replace

from autograder.assignment.load import load_assignment
from autograder.classroom import enrolment, outputs
from autograder.classroom.files import storage_errors
from autograder.classroom.progress import Progress, quietly
from autograder.classroom.summary import Move, Row, Summary
from autograder.errors import AutograderError
from autograder.gradebook.scoring import Inputs
from autograder.gradebook.store import Gradebook
from autograder.grading.capacity import JOBS_PER_GPU
from autograder.grading.environment import environment_fingerprint
from autograder.grading.grader import Grader
from autograder.platforms.extensions import read_extensions
from autograder.platforms.intake.download import Download
from autograder.platforms.intake.files import BadFile, Reader
from autograder.platforms.intake.handin import HandIn
from autograder.records.outline import Outline
from autograder.records.results import SubmissionResult
from autograder.records.submission import Submission


class _Engine(Protocol):
    """This machine's cores, or a cluster."""

    @property
    def outline(self) -> Outline: ...

    @property
    def notice(self) -> str: ...

    def grade(self, submissions: Iterable[Submission]) -> Iterator[SubmissionResult]: ...


def grade(
    assignment: str | Path,
    submissions: str | Path,
    out: str | Path,
    *,
    jobs: int | None = None,
    sandbox: bool = True,
    device: str = "auto",
    jobs_per_gpu: int | None = None,
    scheduler: str | None = None,
    choose: Mapping[str, str] | None = None,
    drop_missing: bool = False,
    regrade: bool = False,
    progress: Progress = quietly,
) -> Summary:
    """Grade a notebook, a folder or a platform's zip into the folder `out`.

    What `out` holds already is kept, and only what changed is graded, unless `regrade` is set.
    `scheduler` is the address of a Dask cluster that grades in place of this machine.
    `choose` names the notebook of a student who handed in several, and is remembered.
    `drop_missing` removes the students who are in `out` and not in `submissions`.
    """
    source, folder = Path(submissions), Path(out)
    if folder.resolve() == source.resolve() or folder.is_file():
        raise AutograderError(f"The output needs a folder of its own, not {folder}.")
    loaded = load_assignment(Path(assignment))
    late = loaded.settings.late
    extensions = read_extensions(loaded.root / late.extensions, late) if late.extensions else []
    version, environment = loaded.fingerprint(), f"{environment_fingerprint()} {device}"
    per_gpu = jobs_per_gpu or JOBS_PER_GPU
    options: Any = {"sandbox": sandbox, "device": device, "jobs_per_gpu": per_gpu}

    with ExitStack() as stack:
        download = stack.enter_context(
            Download(
                source, skip=[folder, loaded.root], assignment=loaded.root.name, zone=late.zone
            )
        )
        scratch = stack.enter_context(_sole_run(folder, progress))
        book = stack.enter_context(Gradebook(folder, create=True))
        engine = stack.enter_context(ExitStack())

        @cache
        def grader() -> _Engine:
            progress("Waiting for a worker" if scheduler else "Starting", 0, 0)
            if scheduler:
                from autograder.cluster.grader import ClusterGrader

                return engine.enter_context(ClusterGrader(loaded, scheduler, **options))
            protect = [folder.resolve(), source.resolve()]
            with ThreadPoolExecutor(1) as meanwhile:  # the warm parents take seconds to start
                meanwhile.submit(outputs.load_renderers)
                return engine.enter_context(Grader(loaded, jobs=jobs, protect=protect, **options))

        known = (book.setting("assignment", str), book.setting("environment", str))
        outline = book.outline() if known == (version, environment) else grader().outline
        enrolled = enrolment.plan(book, download, outline, late, extensions, choose, drop_missing)
        with book.writing():
            before = _scores_at_last_finish(book)
            book.save_outline(outline, version)
            book.save_setting("environment", environment)
            enrolled.save(book)

        finished = {} if regrade else book.finished()
        inputs = {
            each.student.student_id: Inputs(each.fingerprint, version, environment)
            for each in enrolled.hand_ins
        }
        changed = {id for id in inputs if finished.get(id) != inputs[id]}
        work = [each for each in enrolled.hand_ins if each.student.student_id in changed]
        for done, result in enumerate(_results(work, download.reader, scratch, grader), 1):
            book.save_result(result, inputs[result.student_id])
            outputs.refresh_feedback(book, result.student_id)
            progress("Grading", done, len(work))
        notice = grader().notice if work else ""
        engine.close()

        progress("Writing the report", 0, 0)
        outputs.write_table(folder / outputs.INTAKE, enrolled.file_table())
        rows = [Row.of(each, folder) for each in outputs.refresh_all(book)]
        book.save_setting("scores_before", None)

    moves = (Move(r.student_id, before.get(r.student_id, r.score), r.score) for r in rows)
    return Summary(
        folder=folder,
        rows=rows,
        graded=len(work),
        moved=[move for move in moves if move.before != move.after],
        choices={h.student.student_id: h.choices for h in enrolled.hand_ins if h.choices},
        notices=[*enrolled.notices, *filter(None, [notice])],
    )


@contextmanager
def _sole_run(folder: Path, progress: Progress) -> Iterator[Path]:
    """Wait for any other run on this folder. Yields a place to unpack, hidden from kernels."""
    scratch = (folder / outputs.PRIVATE / "unpacked").resolve()
    lock = outputs.lock(folder, "run")
    with ExitStack() as stack:
        with storage_errors(folder):
            folder.mkdir(parents=True, exist_ok=True)
            try:
                stack.enter_context(lock.acquire(blocking=False))
            except Timeout:
                progress(f"Waiting for another run on {folder}", 0, 0)
                stack.enter_context(lock.acquire())
            shutil.rmtree(scratch, ignore_errors=True)
            outputs.remove_partial_files(folder)
            scratch.mkdir()
        stack.callback(shutil.rmtree, scratch, ignore_errors=True)
        yield scratch


def _scores_at_last_finish(book: Gradebook) -> dict[str, float | None]:
    """Kept until this run ends, so that its successor can tell what moved if it is killed."""
    scores = book.setting("scores_before", dict[str, float | None])
    if scores is None:
        grades = book.grades() if book.setting("assignment", str) is not None else []
        scores = {grade.student_id: grade.score for grade in grades}
        book.save_setting("scores_before", scores)
    return scores


def _results(
    work: Sequence[HandIn], reader: Reader, scratch: Path, grader: Callable[[], _Engine]
) -> Iterator[SubmissionResult]:
    """A result for each hand-in. Each is unpacked when its turn comes, and a group's runs once."""
    teams: dict[tuple[str, ...], list[HandIn]] = defaultdict(list)
    for hand_in in work:
        student = hand_in.student
        team = (student.group, hand_in.fingerprint) if student.group else (student.student_id,)
        teams[team].append(hand_in)
    by_leader = {members[0].student.student_id: members for members in teams.values()}
    folders = {leader: scratch / str(number) for number, leader in enumerate(by_leader)}
    unreadable: list[SubmissionResult] = []

    def unpacked() -> Iterator[Submission]:
        for leader, team in by_leader.items():
            try:
                with storage_errors(scratch):
                    submission = team[0].unpack(reader, folders[leader])
            except BadFile as error:
                unreadable.append(
                    SubmissionResult(student_id=leader, status="unreadable", problem=str(error))
                )
            else:
                yield submission

    def for_each_member(result: SubmissionResult) -> Iterator[SubmissionResult]:
        shutil.rmtree(folders[result.student_id], ignore_errors=True)
        for member in by_leader[result.student_id]:
            yield replace(result, student_id=member.student.student_id)

    if work:
        for result in grader().grade(unpacked()):
            yield from for_each_member(result)
    for result in unreadable:
        yield from for_each_member(result)
