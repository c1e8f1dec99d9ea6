"""Time the pages on a generated class: `python -m benchmarks.review [STUDENTS]`, run alone.

Each notebook has 40 cells, 12 questions, 16 checks, 4 plots and about 130 lines of its own code.
"""

import random
import resource
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from msgspec.structs import replace

from autograder.classroom import outputs
from autograder.gradebook.store import Gradebook
from autograder.records.results import Cell, SubmissionResult
from tests.reports import generated_class, generated_code

PARTS = range(4)  # the tests' small assignment, this many times over
ANSWERS_TIMED = 60
OUTLINE = replace(
    generated_class.OUTLINE,
    questions=tuple(
        replace(question, name=f"{question.name}{part}", number=3 * part + question.number)
        for part in PARTS
        for question in generated_class.OUTLINE.questions
    ),
)
# From the key press to the first frame after the next answer was put on the page.
WATCH_NEXT_ANSWER = """() => { window.waited = new Promise((resolve) => {
    const before = document.querySelector("#answer");
    addEventListener("keyup", () => addEventListener("keydown", (pressed) => {
        const look = () => document.querySelector("#answer") === before
            ? requestAnimationFrame(look)
            : setTimeout(() => resolve(performance.now() - pressed.timeStamp));
        look();
    }, { once: true }), { once: true });
}); }"""


def submission(student_id: str) -> SubmissionResult:
    cells, questions = [], []
    for part in PARTS:
        small, offset = generated_class.submission(f"{student_id}-{part}"), len(cells)
        cells += [
            replace(c, number=c.number + offset, question=c.question and f"{c.question}{part}")
            for c in small.cells
        ]
        questions += [
            replace(
                q, name=f"{q.name}{part}", answer_cells=tuple(n + offset for n in q.answer_cells)
            )
            for q in small.questions
        ]
    rng = random.Random(student_id)
    while len(cells) < 40:
        source = generated_code.free_work(rng, 1)
        cells.append(Cell(number=len(cells) + 1, kind="code", source=source))
    return replace(small, student_id=student_id, cells=tuple(cells), questions=tuple(questions))


def write_pages(book: Gradebook) -> None:
    outputs.refresh_pages(book, book.grades())


def write_report(book: Gradebook) -> None:
    outputs.refresh_report(book, book.grades)


def timed(step: Callable[[Gradebook], None], folder: Path) -> tuple[float, float, float]:
    """Wall seconds, CPU seconds and the peak of this process in MB."""
    wall, cpu = time.perf_counter(), time.process_time()
    with Gradebook(folder) as book:
        step(book)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    megabytes = peak / (2**20 if sys.platform == "darwin" else 2**10)
    return time.perf_counter() - wall, time.process_time() - cpu, megabytes


def in_new_process(step: Callable[[Gradebook], None], folder: Path) -> tuple[float, float, float]:
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
        return pool.submit(timed, step, folder).result()


def next_answer_milliseconds(folder: Path) -> list[float]:
    """Enter follows the rubric key at once, so each figure includes saving the mark."""
    from tests.review.running import chromium, review

    with review(folder) as (address, _), chromium() as browser:
        page = browser.new_page()
        page.goto(f"{address}mark?question=fairness0")
        waits = []
        for _ in range(ANSWERS_TIMED):
            page.wait_for_timeout(300)
            page.evaluate(WATCH_NEXT_ANSWER)
            page.keyboard.type("1\n")
            waits.append(page.evaluate("window.waited"))
        return waits


def main(students: int) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        results = (submission(f"s{number:04}") for number in range(students))
        generated_class.save(folder, results, OUTLINE).close()

        _, cpu, _ = in_new_process(write_pages, folder)
        print(f"feedback page, read and written: {1000 * cpu / students:.1f} ms of CPU each")
        wall, cpu, peak = in_new_process(write_report, folder)
        print(f"report and similarity: {wall:.1f} s ({cpu:.1f} s of CPU), peak {peak:.0f} MB")
        waits = sorted(next_answer_milliseconds(folder))
        print(
            f"next answer: median {statistics.median(waits):.0f} ms, "
            f"95th percentile {waits[len(waits) * 95 // 100 - 1]:.0f} ms, worst {waits[-1]:.0f} ms"
        )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1000)
