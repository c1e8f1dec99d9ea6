"""What `check("question")` adds to the checks' own work, in a real kernel.

python benchmarks/live_check.py [solutions/california-housing]
"""

import json
import statistics
import sys
from pathlib import Path

import nbformat
from nbclient import NotebookClient

# Runs in the kernel, before any check. The own work of a check is its fixtures and its body.
TIMER = """
import time as _time
from _pytest import runner as _runner

_calls, _own, _check, _from_call = [], [], check, _runner.CallInfo.from_call.__func__

def _timed_call(cls, func, when, reraise=None):
    call = _from_call(cls, func, when, reraise)
    _own.append(0 if when == "collect" else call.duration)
    return call

def check(question):
    _own.clear()
    wall, cpu = _time.perf_counter(), _time.process_time()
    _check(question)
    _calls.append([question, _time.perf_counter() - wall, sum(_own), _time.process_time() - cpu])

_runner.CallInfo.from_call = classmethod(_timed_call)
"""


def main():
    folder = Path(sys.argv[1] if sys.argv[1:] else "solutions/california-housing")
    notebook = nbformat.read(folder / f"{folder.name}.ipynb", 4)
    notebook.cells.insert(1, nbformat.v4.new_code_cell(TIMER))
    notebook.cells.append(nbformat.v4.new_code_cell("import json; print(json.dumps(_calls))"))
    NotebookClient(notebook, resources={"metadata": {"path": str(folder)}}).execute()
    calls = json.loads(notebook.cells[-1].outputs[0].text)
    print(f"{'question':24} {'total':>6} {'CPU':>6} {'checks':>6} {'added':>6}  (ms)")
    for question, total, own, cpu in calls:
        print(f"{question:24}", *(f"{1000 * s:6.0f}" for s in (total, cpu, own, total - own)))
    added = [1000 * (total - own) for _, total, own, _ in calls]
    print(f"Added: median {statistics.median(added):.0f} ms, most {max(added):.0f} ms")


if __name__ == "__main__":
    main()
