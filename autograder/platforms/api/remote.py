"""What `pull` and `push` need of an assignment on a platform."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, NamedTuple, Protocol

from autograder.platforms.delivery import Delivery, Entry
from autograder.platforms.matching import Recipient
from autograder.records.grades import Platform, Student
from autograder.records.late import LatePolicy


class RemoteFile(NamedTuple):
    path: str
    size: int
    url: str  # may hold a secret


class RemoteSubmission(NamedTuple):
    student: Student
    files: list[RemoteFile]
    remarks: Sequence[str] = ()  # for the instructor, each with its next step


class RemoteAssignment(Protocol):
    platform: Platform
    title: str
    maximum: float | None

    def submissions(self) -> list[RemoteSubmission]: ...

    def download(self, file: RemoteFile, target: IO[bytes]) -> None: ...

    def warnings(self) -> list[str]:
        """About pushing grades. Raises if that cannot work at all."""

    def recipients(self) -> dict[str, Recipient]:
        """Everyone by id, with the grade and the comment that they have at this moment."""

    def amend(self, delivery: Delivery, late: LatePolicy) -> None:
        """Before the first write, withhold what the platform's settings would turn wrong."""

    def has_arrived(self, entry: Entry) -> bool: ...

    def send(
        self, entries: Sequence[Entry], pages: Mapping[str, Path], *, singly: bool
    ) -> Iterator[tuple[Recipient, str]]:
        """Try once to send what each recipient lacks, and yield the recipient with any error.

        `pages` has the feedback page for each recipient's id.
        """
