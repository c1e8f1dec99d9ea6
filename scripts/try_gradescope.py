"""Runs Gradescope bundles in a clean root file system, and compares their scores with `grade`.

    debootstrap --variant=minbase --include=python3,ca-certificates bookworm ROOT
    sudo python scripts/try_gradescope.py ROOT assignments/* [--env NAME=VALUE]...

`--env` reaches setup.sh, for mirrors: TORCH_INDEX, and any variable of pip or uv.
"""

import argparse
import csv
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
import zipfile
from collections import Counter
from pathlib import Path

import autograder
from autograder.runtime.host.usage import measuring

RECIPE = ("setup.sh", "requirements.txt")
MOUNT_AND_ENTER = 'mount -t proc proc "$0/proc" && mount --rbind /dev "$0/dev" && chroot "$0" "$@"'


def inside(root, *command, variables=()):
    """On one core. The mounts are private, so they end with the command."""
    core = str(min(os.sched_getaffinity(0)))
    environment = ["env", "-i", "HOME=/root", "PATH=/usr/sbin:/usr/bin:/sbin:/bin", *variables]
    enter = ["taskset", "-c", core, "unshare", "--mount", "sh", "-c", MOUNT_AND_ENTER, root]
    done = subprocess.run([*enter, *environment, *command], capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{command[-1]} failed:\n{done.stdout[-3000:]}{done.stderr[-3000:]}")
    return done.stdout


def recipe(source):
    return [path.read_bytes() for path in map(source.joinpath, RECIPE) if path.exists()]


def build_image(root, bundle, variables, reuse):
    source = root / "autograder/source"
    installed = recipe(source)
    shutil.rmtree(root / "autograder", ignore_errors=True)
    zipfile.ZipFile(bundle).extractall(source)
    Path(shutil.copy(root / "autograder/source/run_autograder", root / "autograder")).chmod(0o755)
    if reuse and recipe(source) == installed:
        print("The libraries are the same, so only our wheel is installed again.")
        site = next(root.glob("opt/autograder/venv/lib/*/site-packages"))
        shutil.rmtree(site / "autograder")
        zipfile.ZipFile(next(source.glob("*.whl"))).extractall(site)
    else:
        shutil.rmtree(root / "opt/autograder", ignore_errors=True)
        inside(root, "bash", "/autograder/source/setup.sh", variables=variables)


def run_submission(root, notebook):
    for folder in ("submission", "results"):
        shutil.rmtree(root / "autograder" / folder, ignore_errors=True)
        (root / "autograder" / folder).mkdir()
    shutil.copy(notebook, root / "autograder/submission")
    metadata = {"created_at": "2027-01-01T12:00:00.000000-08:00"}
    (root / "autograder/submission_metadata.json").write_text(json.dumps(metadata))
    began = time.monotonic()
    with measuring(tick_seconds=0.05) as footprint:
        printed = inside(root, "/autograder/run_autograder")
    used = f"{footprint.memory_mb:.0f} MB, {footprint.cpu_seconds:.0f} s of CPU"
    used += f", {time.monotonic() - began:.0f} s in all; {printed.splitlines()[0]}"
    return json.loads((root / "autograder/results/results.json").read_text()), used


def graded_here(assignment, notebooks, scratch):
    (scratch / "class").mkdir()
    for notebook in notebooks:
        shutil.copy(notebook, scratch / "class")
    command = ["grade", assignment, scratch / "class", "--out", scratch / "graded"]
    subprocess.run([sys.executable, "-m", "autograder", *command], check=True, capture_output=True)
    with (scratch / "graded/grades.csv").open(encoding="utf-8-sig") as file:
        return {row["student_id"]: row for row in csv.DictReader(file)}


def agrees(results, row):
    scores = Counter()
    for test in results["tests"]:
        if "score" in test:
            scores[test["tags"][0]] += test["score"]
    pairs = [(results["score"], row["auto_score"]), *((scores[q], row[q]) for q in scores)]
    return bool(scores) and all(abs(ours - float(theirs)) < 1e-3 for ours, theirs in pairs)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path)
    parser.add_argument("assignments", nargs="+", type=Path)
    parser.add_argument("--env", action="append", default=[])
    parser.add_argument("--reuse", action="store_true", help="skip a setup.sh that has just run")
    arguments = parser.parse_args()
    verdicts = []
    for assignment in arguments.assignments:
        with tempfile.TemporaryDirectory() as scratch:
            built = autograder.build(assignment, scratch)
            notebooks = [built.samples / f"{name}.ipynb" for name in ("solution", "template")]
            rows = graded_here(assignment, notebooks, Path(scratch))
            build_image(
                arguments.root, built.folder / "gradescope.zip", arguments.env, arguments.reuse
            )
            for notebook in notebooks:
                results, used = run_submission(arguments.root, notebook)
                verdicts.append(agrees(results, rows[notebook.stem]))
                verdict = "as grade gives" if verdicts[-1] else "NOT WHAT GRADE GIVES"
                print(f"{assignment.name} {notebook.stem}: {results['score']:g}, {verdict}; {used}")
    sys.exit(not all(verdicts))


if __name__ == "__main__":
    main()
