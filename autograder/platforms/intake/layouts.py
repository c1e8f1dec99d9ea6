"""How each platform names what it puts in a download, and so whose each file is."""

import os
import re
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import datetime
from statistics import median
from typing import Any, NamedTuple

import dateutil.parser
import msgspec

from autograder.errors import AutograderError
from autograder.platforms.intake.files import BadFile, File, Reader, is_notebook, is_zip
from autograder.records.grades import Student

PULL_INDEX = "pulled.json"
PULL_FOLDER = re.compile(r"submission-.+-[0-9a-f]{8}")
GRADESCOPE_INDEX = "submission_metadata.yml"


class Claim(NamedTuple):
    students: tuple[Student, ...]  # several for a group; none for the platform's own files
    path: str = ""  # as the student named it; empty for a receipt or a text entry
    doubt: str = ""


Claims = dict[str, Claim]
Layout = Callable[[Mapping[str, File], Reader], Claims]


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


def pulled(files: Mapping[str, File], reader: Reader) -> Claims:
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


def gradescope(files: Mapping[str, File], reader: Reader) -> Claims:
    if GRADESCOPE_INDEX not in files:
        return {}
    import yaml

    # Real exports have stray end-of-document lines. The base loader keeps an id's leading zeros.
    text = re.sub(rb"(?m)^\.\.\.\r?$", b"", reader.read(files[GRADESCOPE_INDEX]))
    try:
        records = yaml.load(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
        owners = {folder: _submitters(folder, record) for folder, record in records.items()}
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


def _submitters(folder: str, record: dict[str, Any]) -> tuple[Student, ...]:
    people = record.get(":submitters") or []
    created = record.get(":created_at", "")
    return tuple(
        Student(
            student_id=person.get(":sid") or person.get(":email") or folder,
            name=person.get(":name", ""),
            email=person.get(":email", ""),
            platform="gradescope",
            group=folder if len(people) > 1 else "",
            attempt=folder,
            submitted_at=_time(created) if isinstance(created, str) else None,
        )
        for person in people
    )


MOODLE = re.compile(
    r"(?P<name>[^/]+?)(?:_(?P<id>\d+))?_assignsubmission_(?P<plugin>[a-z]+)(?:_?/|_)(?P<path>.+)"
)


def moodle(files: Mapping[str, File], reader: Reader) -> Claims:
    found = {path: match for path in files if (match := MOODLE.fullmatch(path))}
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


def blackboard(files: Mapping[str, File], reader: Reader) -> Claims:
    found = {path: match for path in files if (match := BLACKBOARD.fullmatch(path))}
    # `<assignment>_<username>`, and both can hold underscores. A receipt gives the username.
    names, titles = {}, Counter[str]()
    for path, match in found.items():
        if match["path"] is None:
            with suppress(BadFile):
                head = reader.read(files[path])[:1000].decode(errors="replace")
                named = re.match(r"[^:：\n]*[:：]\s*(.*?)\s*\(([^()\n]+)\)\s*\n", head)  # noqa: RUF001
                if named and match["owner"].endswith(f"_{named[2]}"):
                    names[named[2]] = named[1]
                    titles[match["owner"].removesuffix(named[2])] += 1
    shared = os.path.commonprefix([match["owner"] for match in found.values()])  # noqa: RUF071
    title = titles.most_common(1)[0][0] if titles else shared[: shared.rfind("_") + 1]
    claims = {}
    for path, match in found.items():
        username = match["owner"].removeprefix(title)
        student = Student(
            student_id=username,
            name=names.get(username, ""),
            platform="blackboard",
            attempt=match["time"],
            submitted_at=_time("{}-{}-{} {}:{}:{}".format(*match["time"].split("-"))),
        )
        claims[path] = Claim((student,), match["path"] or "")
    return claims


BRIGHTSPACE = re.compile(
    r"(?P<attempt>(?P<id>\d+)-\d+ ?- (?P<name>[^/]+?) ?- "
    r"(?P<day>(?:(?! - )[^/])*?\d{4}(?:(?! - )[^/])*?) "
    r"(?P<hour>\d\d?)[.h_]?(?P<minute>\d\d)(?P<half>\s?[AaPp]\.?[Mm]\.?)?)(?:/| - )(?P<path>.+)"
)


def brightspace(files: Mapping[str, File], reader: Reader) -> Claims:
    claims = {}
    for path in files:
        if match := BRIGHTSPACE.fullmatch(path):
            half = (match["half"] or "").replace(".", "").strip()
            student = Student(
                student_id=match["id"],
                name=match["name"],
                platform="brightspace",
                attempt=match["attempt"],
                submitted_at=_time(f"{match['day']} {match['hour']}:{match['minute']} {half}"),
            )
            claims[path] = Claim((student,), match["path"])
    return claims | {"index.html": Claim(())} if claims and "index.html" in files else claims


CANVAS_ANONYMOUS = re.compile(r"(LATE_)?anon_([A-Za-z0-9]+)_(?:(\d+)_(.+)|(?:text|link)\.html)")
CANVAS_TEXT = re.compile(r"([^/]*?)(_LATE)?_(\d+)_(?:text|link)\.html")
CANVAS_IDS = re.compile(r"(?=_([1-9]\d*)_([1-9]\d*)_(.+))")
DATE = re.compile(r"_20\d\d_\d\d?_\d\d?(?!\d)")


def canvas(files: Mapping[str, File], reader: Reader) -> Claims:
    claims, readings = {}, {}
    for path in files:
        if match := CANVAS_ANONYMOUS.fullmatch(path):
            student = _canvas_student("", match[2], match[3] or "", bool(match[1]))
            claims[path] = Claim((student,), match[4] or "")
        elif found := _canvas_readings(path):
            readings[path] = found
        elif match := CANVAS_TEXT.fullmatch(path):
            claims[path] = Claim((_canvas_student(match[1], match[3], "", bool(match[2])),))

    # `team_1_4711_90210_hw.ipynb` reads two ways. Ids are about as long as the others in the class.
    sure = [found[0].students[0] for found in readings.values() if len(found) == 1]
    id_length = median([len(student.student_id) for student in sure] or [0])
    attempt_length = median([len(student.attempt) for student in sure] or [0])

    def oddness(claim: Claim) -> float:
        id, attempt = claim.students[0].student_id, claim.students[0].attempt
        if not sure:
            return -min(len(id), len(attempt), 3)
        return abs(len(id) - id_length) + abs(len(attempt) - attempt_length)

    for path, found in readings.items():
        best = min(found, key=oddness)
        tied = [claim.students[0].student_id for claim in found if oddness(claim) == oddness(best)]
        doubt = f"its user id could be {' or '.join(tied)}; the first was taken, as Canvas does"
        claims[path] = best._replace(doubt=doubt) if len(tied) > 1 else best

    return claims if _ids_behave_like_canvas(claims) else {}


def _ids_behave_like_canvas(claims: Claims) -> bool:
    """Numbers in ordinary names, as in lab_3_2026_ana.ipynb, repeat from student to student."""
    senders = [claim.students[0] for claim in claims.values() if is_notebook(claim.path)]
    ids = {student.student_id for student in senders}
    people = {(student.student_id, student.name) for student in senders}
    uploads = {(student.student_id, student.attempt) for student in senders}
    if len(ids) == 1 and len(senders) > 2:
        return False
    return len(ids) >= 0.8 * len(people) and len(uploads) >= 0.8 * len(senders)


def _canvas_readings(path: str) -> list[Claim]:
    readings = []
    for match in CANVAS_IDS.finditer(path):
        prefix = path[: match.start()]
        name = prefix.removesuffix("_LATE")
        if "/" not in name and not DATE.match(path, match.start()):
            readings.append(
                Claim((_canvas_student(name, match[1], match[2], name != prefix),), match[3])
            )
            if name != prefix:
                return readings[-1:]
    return readings


def _canvas_student(name: str, id: str, attachment: str, late: bool) -> Student:
    return Student(
        student_id=id,
        name=name,
        platform="canvas",
        anonymous=not name,
        attempt=attachment,
        marked_late=late,
    )


def _time(text: str) -> datetime | None:
    try:
        return dateutil.parser.parse(text)
    except (ValueError, OverflowError):
        return None


# The most particular first: a student's own file name can look like Canvas's.
LAYOUTS: tuple[Layout, ...] = (pulled, gradescope, moodle, blackboard, brightspace, canvas)
