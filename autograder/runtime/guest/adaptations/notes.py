"""What was adapted. The kernel sends a key and a subject, and the trusted side words them."""

from typing import Any

WORDING = {
    "colab": "google.colab was replaced by a stand-in, which mounts and downloads nothing.",
    "read": "{} is not on the grader, so the file of that name beside the notebook was used.",
    "write": "{} is outside the notebook's folder, so it was kept in a folder of the grader's.",
    "folder": "The folder {} is not on the grader, so the notebook stayed where it was.",
    "url": "The grader has no network, so the file beside the notebook was used for {}.",
    "install": "Nothing is installed during grading, so this was skipped: {}",
    "download": "The grader has no network, so this was skipped: {}",
    "magic": "The grader lacks {}, so it was ignored.",
    "import": "The grader lacks the module {}, so its import was skipped.",
    "device": "The grader has no {} device, so its own device was used.",
    "workers": "A DataLoader ran without worker processes.",
    "jobs": "Work that asked for n_jobs ran in one process.",
    "progress": "CellHistory bars were drawn as text.",
}
_MOST_NOTES = 30
_LONGEST_SUBJECT = 120
_used: dict[tuple[str, str], None] = {}


def note(key: str, subject: object = "") -> None:
    if len(_used) < _MOST_NOTES or not subject:
        _used[key, str(subject)[:_LONGEST_SUBJECT]] = None


def used() -> list[tuple[str, str]]:
    return list(_used)


def validated(sent: Any) -> list[tuple[str, str]]:
    """What a kernel sent, which may be anything."""
    pairs = sent[: _MOST_NOTES + len(WORDING)] if isinstance(sent, list) else []
    return [
        (pair[0], pair[1][:_LONGEST_SUBJECT])
        for pair in pairs
        if isinstance(pair, tuple) and list(map(type, pair)) == [str, str] and pair[0] in WORDING
    ]
