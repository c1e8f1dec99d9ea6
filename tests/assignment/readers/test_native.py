import pytest

from autograder.assignment.load import load_assignment
from autograder.assignment.wording import WRITTEN_PLACEHOLDER

CODE = "# %%\nmean = 2  # SOLUTION\n"


def block(name, text):
    cells = [f"[raw]\n# # BEGIN {name}", f"[markdown]\n# {text}", f"[raw]\n# # END {name}"]
    return "".join(f"# %% {cell}\n\n" for cell in cells)


TEXT, PROMPT = block("SOLUTION", "It is small."), block("PROMPT", "It is ...")


@pytest.mark.parametrize(
    ("cells", "places"),
    [
        ([TEXT], [WRITTEN_PLACEHOLDER]),
        ([CODE], ["mean = ?"]),
        ([CODE, TEXT], ["mean = ?", WRITTEN_PLACEHOLDER]),
        ([CODE, PROMPT, TEXT], ["mean = ?", "It is ..."]),
    ],
)
def test_a_written_question_has_a_place_for_each_part_of_its_answer(cells, places, tmp_path):
    begin = "# %% [raw]\n# # BEGIN QUESTION\n# name: why\n# manual: true\n# points: 1\n"
    (tmp_path / "master.py").write_text("\n".join([begin, *cells, "# %% [raw]\n# # END QUESTION"]))
    (tmp_path / "assignment.toml").write_text('title = "Means"\n')
    (tmp_path / "checks").mkdir()
    (tmp_path / "checks/public.py").touch()
    answers = [cell for cell in load_assignment(tmp_path).cells if cell.role == "answer"]
    assert [cell.template for cell in answers if cell.template] == places
