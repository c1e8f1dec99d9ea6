import json
import shutil
import zipfile

import jupytext
import nbformat
import pytest
from click.testing import CliRunner

from autograder.assignment.load import load_assignment
from autograder.cli import main


def replace_in(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


def refusal(folder):
    out = folder.parent / "dist"
    result = CliRunner().invoke(main, ["build", str(folder), "--out", str(out)])
    assert result.exit_code == 2, result.output
    assert "Traceback" not in result.output
    assert not out.exists()
    return result.output


def test_build_writes_valid_notebooks_and_a_bundle_without_secrets(built_scaffold):
    _, built = built_scaffold
    samples = {path.stem: nbformat.read(path, 4) for path in built.samples.iterdir()}
    assert samples.keys() == {"solution", "template", "dummies", "ignores-weather"}
    for notebook in samples.values():
        nbformat.validate(notebook)
    assert "image/png" in json.dumps(samples["solution"])
    assert "clean_trips = ?" in json.dumps(samples["template"])
    assert (built.outline.auto_max, built.outline.max_score) == (8, 10)
    with zipfile.ZipFile(built.student_zip) as bundle:
        names = bundle.namelist()
        text = b"".join(bundle.read(name) for name in names)
    assert {"trips/trips.ipynb", "trips/data/trips.csv", "trips/checks/public.py"} <= set(names)
    for secret in (b"dropna", b"noise included", b"too optimistic", b"test_error_on_unseen"):
        assert secret not in text


@pytest.mark.parametrize("form", ["ipynb", "md"])
def test_every_form_of_master_gives_the_same_cells(scaffold_copy, form):
    def cells():
        return [(c.id, c.template, c.solution) for c in load_assignment(scaffold_copy).cells]

    from_script, script = cells(), scaffold_copy / "master.py"
    jupytext.write(jupytext.read(script), script.with_suffix(f".{form}"))
    script.unlink()
    assert cells() == from_script


def test_fences_stand_for_raw_cells_also_where_text_adjoins_them(scaffold_copy):
    from_script, script = load_assignment(scaffold_copy), scaffold_copy / "master.py"
    text = jupytext.writes(jupytext.read(script), "md")
    text = text.replace("<!-- #raw -->", "```otter").replace("<!-- #endraw -->", "```")
    script.with_suffix(".md").write_text(text)
    script.unlink()
    assert load_assignment(scaffold_copy).fingerprint() == from_script.fingerprint()


def test_an_image_in_a_fenced_solution_stays_out_of_the_template(scaffold_copy):
    script = scaffold_copy / "master.py"
    notebook = jupytext.read(script)
    fence = "```otter\n# {}\n```\n".format
    text = fence("BEGIN QUESTION\nname: draw\nmanual: true\npoints: 1") + "Draw it.\n"
    text += fence("BEGIN SOLUTION") + "![](attachment:key.png)\n" + fence("END SOLUTION")
    images = {"key.png": {"image/png": "c2VjcmV0"}}
    cell = nbformat.v4.new_markdown_cell(text + fence("END QUESTION"), attachments=images)
    notebook.cells.append(cell)
    nbformat.write(notebook, script.with_suffix(".ipynb"))
    script.unlink()
    (holder,) = [cell for cell in load_assignment(scaffold_copy).cells if cell.attachments]
    assert holder.template is None


@pytest.mark.parametrize(
    ("file", "old", "new", "said"),
    [
        ("master.py", "1.0  # SOLUTION", "1.0  # SOLUTON", "master.py, cell 9, question model"),
        ("master.py", "# name: clean", "# name: clean\n# pionts: 2", "Did you mean points?"),
        ("master.py", "# name: model", "# name: clean", "two questions are named clean"),
        ("master.py", "# # END QUESTION", "# # END QUESTON", 'the marker "# END QUESTION"'),
        ("master.py", "trips.head()", "trips.head()  # SOLUTION", "outside any question"),
        ("master.py", "# name: clean", "# name: clean\n# points: 5", "checks add up to 2"),
        ("master.py", "trips.head()", "trips.haed()", "cell 2: this cell of the solution failed"),
        ("assignment.toml", "cell_seconds", "cell_secs", "Did you mean cell_seconds?"),
        ("checks/public.py", '"clean", points=1', '"claen"', "no autograded question is named"),
        ("checks/public.py", "import pytest", "import pytset", "No module named 'pytset'"),
        ("checks/hidden.py", "full=4, zero=6", "full=1, zero=6", "the solution loses points"),
        ("checks/public.py", 'student["alpha"]', "1", "test_alpha gives 1 points for no work"),
        ("answers/ignores-weather.toml", "points = 4", "points = 3", "should lose 3"),
        ("answers/ignores-weather.toml", '"weather"', '"traffic"', "is not told 'traffic'"),
        (
            "checks/public.py",
            "Drop the rows that have no minutes.",
            "clean_trips = trips.dropna(subset=['minutes'])",
            "also stands in checks/public.py",
        ),
    ],
)
def test_an_authoring_mistake_stops_the_build(scaffold_copy, file, old, new, said):
    replace_in(scaffold_copy / file, old, new)
    assert said in refusal(scaffold_copy)


def test_a_public_check_cannot_import_a_file_that_students_lack(scaffold_copy):
    (scaffold_copy / "checks/helpers.py").write_text("MOST = 100")
    replace_in(
        scaffold_copy / "checks/public.py",
        "import pytest",
        "import pytest\nfrom .helpers import MOST",
    )
    assert "imports helpers, which students do not receive" in refusal(scaffold_copy)


def test_holdout_rows_among_the_data_stop_the_build(scaffold_copy):
    rows = (scaffold_copy / "holdout/trips.csv").read_text().splitlines()
    (scaffold_copy / "data/more.csv").write_text("\n".join(rows[:3]))
    assert "holds 2 of the rows of holdout/trips.csv" in refusal(scaffold_copy)


def test_saved_outputs_among_the_data_stop_the_build(scaffold_copy, built_scaffold):
    shutil.copy(built_scaffold[1].samples / "solution.ipynb", scaffold_copy / "data/notes.ipynb")
    assert "has saved outputs" in refusal(scaffold_copy)


def test_new_never_overwrites(scaffold_copy):
    result = CliRunner().invoke(main, ["new", str(scaffold_copy)])
    assert result.exit_code == 2
    assert "already exists" in result.output
