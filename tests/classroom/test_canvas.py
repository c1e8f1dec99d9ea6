import pytest

from tests.classroom.pushes import assert_each_arrived_once


def test_canvas_with_throttling_drops_and_a_half_failed_job(canvas, pull_and_grade, push):
    canvas.faults["listing"] = [403, 429, "drop before", None, 503, None, 429]
    canvas.faults["download"] = [None, "cut short", 403, "drop after"]
    canvas.faults["bulk"] = [403, 429]
    canvas.faults["progress"] = [429, "drop after"]
    canvas.faults["edit"] = [403, "drop after", None, 429, "drop before", 500, *["drop after"] * 3]
    canvas.faults["slot"] = ["drop after", 403]
    canvas.missed_by_bulk = set(range(1, 31, 2))
    pull_and_grade(canvas)
    assert "30 sent and read back" in push(canvas)
    assert not any(canvas.faults.values())
    assert [job["workflow_state"] for job in canvas.jobs] == ["failed"]
    assert "0 to send, 30 there already" in push(canvas)
    assert_each_arrived_once(canvas)


@pytest.mark.parametrize("fault", ["drop before", "drop after"])
def test_canvas_loses_the_bulk_request_or_its_reply(canvas, pull_and_grade, push, fault):
    canvas.faults["bulk"] = [fault]
    pull_and_grade(canvas)
    push(canvas)
    assert_each_arrived_once(canvas)
