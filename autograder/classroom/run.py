"""Grade a class: intake, then whatever changed through the grader, then the output folder."""

import itertools
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, Protocol

from filelock import Timeout
from msgspec.structs import replace

from autograder.assignment.load import load_assignment
from autograder.classroom import enrolment, outputs
from autograder.classroom.copies import Copies
from autograder.classroom.summary import Move, Row, ShowProgress, Summary, quietly
from autograder.errors import AutograderError
from autograder.files import WriteError, write_errors
from autograder.gradebook.settling import group_holds
from autograder.gradebook.store import FILE_NAME, Gradebook
from autograder.gradebook.stored import Fingerprints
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


class RunStopped(AutograderError):
    """A run could not go on after it had begun to save results. The same command resumes it."""


class _Engine(Protocol):
    """This machine's cores, or a cluster."""

    @property
    def outline(self) -> Outline: ...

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
    student: str | None = None,
    allow_older: bool = False,
    same_assignment: bool = False,
    drop_missing: bool = False,
    regrade: bool = False,
    progress: ShowProgress = quietly,
) -> Summary:
    """Grade a notebook, a folder or a platform's zip into the folder `out`.

    What `out` holds already is kept, and only what changed is graded, unless `regrade` is set.
    `scheduler` is the address of a Dask cluster that grades in place of this machine.
    `choose` names the notebook of a student who handed in several, and is remembered.
    `student` says whose work `submissions` is, where it is one student's.
    `allow_older` takes these submissions even where `out` has a later attempt or a repair.
    `same_assignment` says that `out` is this assignment's, however much it was edited.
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

        earlier = enrolment.EarlierRuns.read(folder)
        is_unchanged = earlier.versions == (version, environment)
        outline = earlier.outline if earlier.outline and is_unchanged else grader().outline
        if not same_assignment:
            earlier.refuse_another_assignment(outline)
        copies = Copies(folder, download.reader)
        wishes = enrolment.Wishes(dict(choose or {}), student, allow_older, drop_missing)
        enrolled = enrolment.plan(earlier, download, copies, outline, late, extensions, wishes)
        inputs = {
            each.student.student_id: Fingerprints(each.submission, version, environment)
            for each in enrolled.students
        }
        changed = [id for id in inputs if regrade or earlier.finished.get(id) != inputs[id]]
        work = enrolled.work_of(changed, copies)
        results = _results(work, download.reader, scratch, grader)
        # The grader can still refuse the assignment, so nothing is saved until it has begun.
        first = list(itertools.islice(results, 1))

        book = stack.enter_context(Gradebook(folder, create=True))
        with book.writing():
            # Kept until this run ends, so that its successor can tell what moved if it is killed.
            book.save_setting("scores_before", earlier.scores)
            book.save_setting("environment", environment)
            edit_notices = book.save_outline(outline, version)
            enrolled.save(book)
        stack.enter_context(_after_saving_began())
        copies.keep(enrolled.hand_ins.values())
        for done, result in enumerate(itertools.chain(first, results), 1):
            book.save_result(result, inputs[result.student_id])
            outputs.refresh_feedback(book, result.student_id)
            progress("Grading", done, len(work))
        engine.close()

        progress("Writing the report", 0, 0)
        copies.remove_all_but(each.current.fingerprint for each in enrolled.attempts.values())
        outputs.write_table(folder / outputs.INTAKE, enrolled.file_table())
        grades = outputs.refresh_all(book)
        book.save_setting("scores_before", None)

    rows, before = [Row.of(each, folder) for each in grades], earlier.scores
    moves = (Move(r.student_id, before.get(r.student_id, r.score), r.score) for r in rows)
    return Summary(
        folder=folder,
        rows=rows,
        graded=len(work),
        moved=[move for move in moves if move.before != move.after],
        choices={id: each.choices for id, each in enrolled.hand_ins.items() if each.choices},
        notices=[*enrolled.notices, *edit_notices],
        waiting=group_holds(grades),
    )


@contextmanager
def _sole_run(folder: Path, progress: ShowProgress) -> Iterator[Path]:
    """Wait for any other run on this folder. Yields a place to unpack, hidden from kernels."""
    scratch = (folder / outputs.PRIVATE / "unpacked").resolve()
    lock = outputs.lock(folder, "run")
    with ExitStack() as stack:
        stack.enter_context(_removed_if_unused(folder))
        with write_errors(folder):
            folder.mkdir(parents=True, exist_ok=True)
            try:
                stack.enter_context(lock.acquire(blocking=False))
            except Timeout:
                progress(f"Waiting for another run on {folder}", 0, 0)
                stack.enter_context(lock.acquire())
            shutil.rmtree(scratch, ignore_errors=True)
            outputs.remove_partial_files(folder)
            scratch.mkdir(parents=True)
        stack.callback(shutil.rmtree, scratch, ignore_errors=True)
        yield scratch


@contextmanager
def _removed_if_unused(folder: Path) -> Iterator[None]:
    """A run that ends before it makes a gradebook leaves no folder that it made."""
    private = folder / outputs.PRIVATE
    made = [path for path in (private, *private.parents) if not path.exists()]
    try:
        yield
    finally:
        if made and not (folder / FILE_NAME).exists():
            with suppress(OSError):  # another run may be using the folder by now
                for lock_file in private.glob("*.lock"):
                    lock_file.unlink()
                for path in made:
                    path.rmdir()


@contextmanager
def _after_saving_began() -> Iterator[None]:
    """From here on an error is no refusal, which promises that nothing changed."""
    try:
        yield
    except WriteError:
        raise
    except (AutograderError, OSError) as error:
        raise RunStopped(
            f"{error}\nThe results so far are saved. Run the same command to go on."
        ) from error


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
                with write_errors(scratch):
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
