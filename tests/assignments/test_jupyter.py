"""Each solution runs top to bottom as a student would run it."""

import nbformat
import pytest

from tests.assignments.jupyter import COURSE, copy_solution, run_cells


@pytest.mark.slow
@pytest.mark.parametrize("name", sorted(path.name for path in (COURSE / "assignments").iterdir()))
def test_solution_passes_its_checks_in_plain_jupyter(name, tmp_path):
    notebook = copy_solution(name, tmp_path)
    cells = run_cells(nbformat.read(notebook, 4).cells, notebook.parent)

    verdicts = [
        cell.outputs[-1].data["text/plain"] for cell in cells if cell.id.startswith("check-")
    ]
    assert len(verdicts) >= 8
    for verdict in verdicts:
        # A check's feedback is indented below its title.
        assert "✓" in verdict
        assert "\n      " not in verdict
    assert any("image/png" in str(cell.get("outputs")) for cell in cells)
