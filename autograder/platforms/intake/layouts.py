"""How each platform names what it puts in a download, and so whose each file is."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from contextlib import suppress
from datetime import tzinfo
from itertools import chain
from typing import Any, NamedTuple

import msgspec

from autograder.errors import AutograderError
from autograder.platforms import times
from autograder.platforms.intake.files import BadFile, File, Reader, is_notebook, is_zip
from autograder.platforms.tables import key
from autograder.records.grades import Student

PULL_INDEX = "pulled.json"
PULL_FOLDER = re.compile(r"submission-.+-[0-9a-f]{8}")
GRADESCOPE_INDEX = "submission_metadata.yml"
NO_ID = re.compile(r"0?|x+|na|none|null|nil|tb[ad]|unknown|noid|auditor|guest")


class Listing(NamedTuple):
    """A folder that may be a platform's download, and what we know of the course."""

    files: Mapping[str, File]
    reader: Reader
    folder: str  # its own name
    assignment: str  # the name of the assignment's folder
    zone: tzinfo | None  # the late policy's

    def matching(self, pattern: re.Pattern[str]) -> dict[str, re.Match[str]]:
        return {path: match for path in self.files if (match := pattern.fullmatch(path))}


class Claim(NamedTuple):
    """What a layout makes of one file: whose it is."""

    students: tuple[Student, ...]  # several for a group; none for a file that is not graded
    path: str = ""  # as the student named it; empty for a receipt or a text entry
    notice: str = ""  # what the instructor should know about the file
    ignored_as: str = "left by a program"  # why it has no students


Claims = dict[str, Claim]


class Pulled(msgspec.Struct):
    """The index of a folder that `autograder pull` wrote."""

    folders: dict[str, tuple[Student, ...]]
    format_version: int = 1


def plain(path: str) -> Claim | None:
    """A notebook or a zip named after its student, or anything in a folder that is."""
    owner, _, rest = path.partition("/")
    if "/" in path:
        return Claim((Student(student_id=owner),), rest)
    if is_notebook(path) or is_zip(path):
        stem = re.sub(r"\.(zip|ipynb(\.\w+)?)$", "", path, flags=re.IGNORECASE)
        return Claim((Student(student_id=stem),), path)
    return None


def pulled(listing: Listing) -> Claims:
    files, reader = listing.files, listing.reader
    if PULL_INDEX not in files:
        return {}
    try:
        index = msgspec.json.decode(reader.read(files[PULL_INDEX]), type=Pulled)
    except msgspec.DecodeError as error:
        raise AutograderError(f"{PULL_INDEX} is damaged ({error}). Pull again.") from error
    if index.format_version > 1:
        raise AutograderError(f"{PULL_INDEX} is from a later release. Upgrade ml-autograder.")
    claims = {}
    for path in files:
        folder, _, rest = path.partition("/")
        if folder in index.folders:
            claims[path] = Claim(index.folders[folder], rest)
        elif path == PULL_INDEX or PULL_FOLDER.fullmatch(folder):
            claims[path] = Claim(())  # a pull that was interrupted can leave a folder behind
    return claims


def gradescope(listing: Listing) -> Claims:
    files, reader = listing.files, listing.reader
    if GRADESCOPE_INDEX not in files:
        return {}
    import yaml

    # Real exports have stray end-of-document lines. The base loader keeps an id's leading zeros.
    text = re.sub(rb"(?m)^\.\.\.\r?$", b"", reader.read(files[GRADESCOPE_INDEX]))
    try:
        records = yaml.load(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
        owners = _submitters(records)
    except (yaml.YAMLError, AttributeError, TypeError) as error:
        raise AutograderError(
            f"{GRADESCOPE_INDEX} cannot be read ({error}). Export the submissions again."
        ) from error
    claims = {GRADESCOPE_INDEX: Claim(())}
    for path in files:
        folder, _, rest = path.partition("/")
        if owners.get(folder):
            claims[path] = Claim(owners[folder], rest)
    return claims


def _submitters(records: Mapping[str, Any]) -> dict[str, tuple[Student, ...]]:
    """The students behind each folder. An export does not say who has an extension."""
    people = {folder: record.get(":submitters") or [] for folder, record in records.items()}
    created = {folder: str(record.get(":created_at", "")) for folder, record in records.items()}
    submitted = times.sure_times(created.values())
    holders = defaultdict(set)
    for person in chain.from_iterable(people.values()):
        holders[_sid(person).casefold()].add(person.get(":email") or person.get(":name"))

    def student(folder: str, place: int, person: Mapping[str, str]) -> Student:
        in_group = len(people[folder]) > 1
        # Staff type the ids, so only the email is sure to be one person's.
        sid = _sid(person) if len(holders[_sid(person).casefold()]) == 1 else ""
        return Student(
            student_id=sid or person.get(":email") or (f"{folder}-{place}" if in_group else folder),
            name=person.get(":name", ""),
            email=person.get(":email", ""),
            platform="gradescope",
            group=folder if in_group else "",
            attempt=folder,
            submitted_at=submitted[created[folder]],
            due_unknown=True,
        )

    return {
        folder: tuple(student(folder, place, person) for place, person in enumerate(members, 1))
        for folder, members in people.items()
    }


def _sid(person: Mapping[str, str]) -> str:
    """A stand-in such as N/A is never an id, so a second student with it changes nobody's."""
    sid = person.get(":sid", "")
    return "" if NO_ID.fullmatch(key(sid)) else sid


MOODLE = re.compile(
    r"(?P<name>[^/]+?)(?:_(?P<id>\d+))?_assignsubmission_(?P<plugin>[a-z]+)(?:_?/|_)(?P<path>.+)"
)


def moodle(listing: Listing) -> Claims:
    found = listing.matching(MOODLE)
    # Blind marking gives everyone one name, in the marker's language.
    people = {(match["name"], match["id"]) for match in found.values()}
    one_name = len(people) > 1 and len({name for name, _ in people}) == 1
    claims = {}
    for path, match in found.items():
        anonymous = one_name or match["name"] == "Participant"
        student = Student(
            student_id=match["id"] or match["name"],
            name="" if anonymous else match["name"],
            platform="moodle",
            anonymous=anonymous,
        )
        claims[path] = Claim((student,), match["path"] if match["plugin"] == "file" else "")
    return claims


BLACKBOARD = re.compile(
    r"(?P<owner>[^/]+?_[^/]+?)_attempt_(?P<time>\d{4}(?:-\d\d){5})(?:\.txt|_(?P<path>.+))"
)


def blackboard(listing: Listing) -> Claims:
    found = listing.matching(BLACKBOARD)
    # `<assignment>_<username>`, and both can hold underscores. A receipt gives the username.
    names, titles = {}, Counter[str]()
    for path, match in found.items():
        if match["path"] is None:
            with suppress(BadFile):
                head = listing.reader.read(listing.files[path])[:1000].decode(errors="replace")
                named = re.match(r"[^:：\n]*[:：]\s*(.*?)\s*\(([^()\n]+)\)\s*\n", head)  # noqa: RUF001
                if named and match["owner"].endswith(f"_{named[2]}"):
                    names[named[2]] = named[1]
                    titles[match["owner"].removesuffix(named[2])] += 1
    shared = os.path.commonprefix([match["owner"] for match in found.values()])  # noqa: RUF071
    title = titles.most_common(1)[0][0] if titles else shared[: shared.rfind("_") + 1]
    claims = {}
    for path, match in found.items():
        username = match["owner"].removeprefix(title)
        written = "{}-{}-{} {}:{}:{}".format(*match["time"].split("-"))
        student = Student(
            student_id=username,
            name=names.get(username, ""),
            platform="blackboard",
            attempt=match["time"],
            submitted_at=times.sure_times([written])[written],
        )
        claims[path] = Claim((student,), match["path"] or "")
    return claims


BRIGHTSPACE = re.compile(
    r"(?P<attempt>(?P<id>\d+)-\d+ ?- (?P<name>[^/]+?) ?- "
    r"(?P<day>(?:(?! - )[^/])*?\d{4}(?:(?! - )[^/])*?) "
    r"(?P<hour>\d\d?)[.h_]?(?P<minute>\d\d)(?P<half>\s?[AaPp]\.?[Mm]\.?)?)(?:/| - )(?P<path>.+)"
)


def brightspace(listing: Listing) -> Claims:
    found = listing.matching(BRIGHTSPACE)
    written = {
        path: f"{match['day']} {match['hour']}:{match['minute']} {match['half'] or ''}"
        for path, match in found.items()
    }
    submitted = times.sure_times(written.values())
    # One unknown time leaves the order of all that student's attempts unknown.
    undated = {found[path]["id"] for path, text in written.items() if not submitted[text]}
    claims = {}
    for path, match in found.items():
        student = Student(
            student_id=match["id"],
            name=match["name"],
            platform="brightspace",
            attempt=match["attempt"],
            submitted_at=None if match["id"] in undated else submitted[written[path]],
        )
        claims[path] = Claim((student,), match["path"])
    if claims and "index.html" in listing.files:
        claims["index.html"] = Claim(())
    return claims
