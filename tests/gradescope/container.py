"""A folder laid out as Gradescope's /autograder."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

from tests.notebooks import save

DUE = "2027-03-01T23:59:00.000000-08:00"


class Container:
    def __init__(self, root, bundle):
        self.root = root
        shutil.unpack_archive(bundle, root / "source")
        self.submission = root / "submission"
        self.submission.mkdir()
        (root / "results").mkdir()

    def configure(self, **settings):
        path = self.root / "source/source.json"
        source = json.loads(path.read_bytes())
        source["assignment"]["settings"] |= settings
        path.write_text(json.dumps(source))

    def describe(self, created_at, **more):
        metadata = {"created_at": created_at, "assignment": {"due_date": DUE}, **more}
        (self.root / "submission_metadata.json").write_text(json.dumps(metadata))

    def hand_in(self, cells):
        save(cells, self.submission / "renamed (1).ipynb")

    def start(self, *arguments, module="autograder.gradescope"):
        return subprocess.Popen(
            [sys.executable, "-m", module, self.root, *arguments],
            cwd=Path(__file__).parents[2],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def run(self, **options):
        with self.start(**options) as runner:
            printed = runner.stdout.read()
        assert runner.returncode == 0, printed
        return self.results()

    def results(self):
        return json.loads((self.root / "results/results.json").read_bytes())


def scored(results):
    return [test["score"] for test in results["tests"] if "score" in test]


def seen_by_student(results):
    tests = [test for test in results["tests"] if test["visibility"] == "visible"]
    return json.dumps([results["output"], tests])
