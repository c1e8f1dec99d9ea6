import random

import pytest
from msgspec.structs import replace

from autograder.records.grades import Student
from autograder.reports.similarity import class_pairs, similar_pairs
from tests.reports import generated_code as code
from tests.reports.generated_class import OUTLINE, save, submission


def honest(rng):
    return [*code.filled_blanks(rng), code.free_work(rng)]


def ranked(works):
    results = (submission(id, own_code=cells) for id, cells in works.items())
    return similar_pairs(OUTLINE, results)


@pytest.mark.parametrize("seed", range(5))
def test_disguised_copies_rank_first_and_filling_the_blanks_is_not_flagged(seed):
    rng = random.Random(seed)
    works = {f"own{n}": honest(rng) for n in range(55)}
    works |= {f"blanks{n}": code.filled_blanks(rng) for n in range(40)}
    works |= {f"copy{n}": code.disguised(works[f"own{n}"], rng) for n in range(5)}
    rows = [pair.row for pair in ranked(works)]
    assert {row[:2] for row in rows[:5]} == {(f"copy{n}", f"own{n}") for n in range(5)}
    assert not [row for row in rows if "blanks" in row[0] + row[1]]
    assert rows == sorted(rows, key=lambda row: -row[2])


@pytest.mark.parametrize("size", [3, 5, 12, 30, 100])
def test_a_class_that_only_fills_the_blanks_has_no_pairs(size):
    rng = random.Random(size)
    assert ranked({f"s{n}": code.filled_blanks(rng) for n in range(size)}) == []


def test_the_template_is_no_evidence_even_when_its_cells_were_edited():
    provided = code.free_work(random.Random(0), 30)
    results = [submission(id, own_code=[f"# by {id}\n{provided}"]) for id in "ab"]
    assert len(similar_pairs(OUTLINE, results)) == 1
    assert similar_pairs(replace(OUTLINE, template_code=(provided,)), results) == []


def test_a_ring_is_found_but_code_that_a_third_of_the_class_has_is_not():
    rng = random.Random(1)
    ring, lecture = honest(rng), code.free_work(rng, 30)
    works = {f"s{n}": honest(rng) + [lecture] * (n < 33) for n in range(94)}
    works |= {f"ring{n}": code.disguised(ring, rng) for n in range(6)}
    rows = [pair.row for pair in ranked(works)]
    assert len(rows) == 15
    assert all(a.startswith("ring") and b.startswith("ring") for a, b, _ in rows)


def test_only_shared_lines_are_marked():
    shared = code.free_work(random.Random(2))
    (pair,) = ranked({"a": [f"# mine\nprint(sorted(range(3)))\n{shared}", "x = 1"], "b": [shared]})
    ((number, lines),) = pair.excerpts(pair.a)
    assert (number, [line.shared for line in lines[:3]]) == (2, [False, False, True])


def test_partners_in_a_group_are_not_a_pair(tmp_path):
    work = honest(random.Random(3))
    with save(tmp_path, [submission(id, own_code=work) for id in "ab"]) as book:
        grades = book.grades()
        assert len(class_pairs(OUTLINE, grades, book.result)) == 1
        team = [replace(g, student=Student(student_id=g.student_id, group="7")) for g in grades]
        assert class_pairs(OUTLINE, team, book.result) == []
