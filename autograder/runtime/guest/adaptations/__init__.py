"""Making a notebook that was written on Colab or a laptop run as it did there."""

from autograder.runtime.protocol import LONGEST_SUBJECT, MOST_ADAPTATIONS

noted: dict[tuple[str, str], None] = {}  # what was adapted, in order


def note(key: str, subject: object = "") -> None:
    if len(noted) < MOST_ADAPTATIONS or not subject:
        noted[key, str(subject)[:LONGEST_SUBJECT]] = None
