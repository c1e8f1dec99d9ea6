"""The class that is pulled and pushed, and what should then be on the platform."""

from pathlib import Path

from tests.platforms.downloads import notebook

SCORES = {user: user % 7 + 0.25 for user in range(1, 31)}


def files():
    work = {user: {"lab.ipynb": notebook(fit)} for user, fit in SCORES.items()}
    work[2] |= {"../../utils.py": b"x = 1"}
    return work | {31: {}, 32: {"lab.ipynb": b"{"}, 33: {"lab.ipynb": notebook(answer="?")}}


def assert_each_arrived_once(platform, scores=SCORES):
    assert platform.scores == scores
    assert platform.writes == dict.fromkeys(scores, 1)
    for user, score in scores.items():
        page = Path(f"out/feedback/{platform.student_id(user)}.html").read_text()
        text, pages = platform.feedback(user)
        assert text.count(f"Autograder: {score} of 10") == 1
        assert pages == [page]
