"""nbgrader's `submitted/<student>/<assignment>/` folders, each with a timestamp.txt."""

import re
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime

from autograder.errors import AutograderError
from autograder.platforms import times
from autograder.platforms.intake.files import BadFile, is_notebook
from autograder.platforms.intake.layouts import Claim, Claims, Listing
from autograder.records.grades import Student

TIMESTAMP = "timestamp.txt"
RECEIPTS = (TIMESTAMP, "submission_secret.txt")  # what `nbgrader submit` adds


def nbgrader(listing: Listing) -> Claims:
    folders: dict[str, set[str]] = defaultdict(set)  # each student's assignments
    for path in listing.files:
        student_id, *inside = path.split("/")
        if len(inside) == 2 and (is_notebook(path) or inside[1] == TIMESTAMP):
            folders[student_id].add(inside[0])
    if not (listing.assignment and _is_nbgrader(listing, folders)):
        return {}
    names = set().union(*folders.values())
    ours = {name for name in names if name.casefold() == listing.assignment.casefold()}
    if not ours:
        raise AutograderError(
            f"These are nbgrader's folders for {', '.join(sorted(names)[:5])}, and none is for "
            f"{listing.assignment}. Collect that assignment, or give its folder the same name."
        )

    submitted = _submission_times(listing, folders, ours)
    claims = {}
    for path in listing.files:
        student_id, _, rest = path.partition("/")
        if student_id not in folders:
            continue
        folder, _, name = rest.partition("/")
        if folder in folders[student_id] - ours:
            only_work = is_notebook(path) and not folders[student_id] & ours
            notice = f"not graded; {student_id} has no folder {listing.assignment}"
            claims[path] = Claim((), "", notice if only_work else "", "for another assignment")
        else:
            student = Student(student_id=student_id, submitted_at=submitted.get(student_id))
            claims[path] = Claim((student,), "" if name in RECEIPTS else rest)
    return claims


def _is_nbgrader(listing: Listing, folders: Mapping[str, set[str]]) -> bool:
    """Students make subfolders too, so without timestamps it takes two other signs."""
    everyone = {path.partition("/")[0] for path in listing.files if "/" in path}
    stamped = [
        student_id
        for student_id, names in folders.items()
        if any(f"{student_id}/{name}/{TIMESTAMP}" in listing.files for name in names)
    ]
    names = {name.casefold() for each in folders.values() for name in each}
    ours = listing.assignment.casefold()
    signs = [
        listing.folder == "submitted",
        ours in names,
        any(_differ_in_number(name, ours) for name in names),
    ]
    return 2 * len(stamped) > len(everyone) or sum(signs) >= 2


def _differ_in_number(one: str, other: str) -> bool:
    """As ps1 and ps2 do."""
    words = [re.sub(r"\d+", "#", name) for name in (one, other)]
    numbers = [list(map(int, re.findall(r"\d+", name))) for name in (one, other)]
    return words[0] == words[1] and numbers[0] != numbers[1]


def _submission_times(
    listing: Listing, folders: Mapping[str, set[str]], ours: set[str]
) -> dict[str, datetime]:
    texts = {}
    for student_id, names in folders.items():
        for name in names & ours:
            if file := listing.files.get(f"{student_id}/{name}/{TIMESTAMP}"):
                with suppress(BadFile):
                    texts[student_id] = listing.reader.read(file).decode("utf-8-sig", "replace")
    read = times.sure_times(texts.values(), listing.zone)
    # To nbgrader, a time that states no zone is in UTC.
    return {
        student_id: time if time.tzinfo else time.replace(tzinfo=UTC)
        for student_id, text in texts.items()
        if (time := read[text])
    }
