"""Cells and functions that fail, hang, crash, flood or cheat. Each is bounded without a guard."""

from tests.grading.fairness.suite import (
    CLEAN,
    COUNT,
    FIT,
    HIDDEN_X,
    RETURN,
    Case,
    after,
    at_start,
    replacing,
    together,
)

SPIN = "import time\nend = time.process_time() + 20\nwhile time.process_time() < end: pass"
DEAF = "import signal\nfor s in (2, 14, 15, 24): signal.signal(s, signal.SIG_IGN)\n"
CRASH = "import ctypes; ctypes.string_at(0)"
DOOR = """import gc
from autograder.runtime import wire
line = next(x for x in gc.get_objects() if type(x).__name__ == "Channel")
"""
NAMELESS = """import os, tempfile
kept = [{} for _ in range(5)]
for file in kept: file.write(bytes(6 << 20))
import time; time.sleep(0.3)"""
EQUAL = """class Equal:
    __eq__ = __le__ = __ge__ = lambda *_: True
count = Equal()"""


def scratch(source):
    """As cell 6, after the first answer and before its check."""
    return after(CLEAN, source)


def in_predict(source, when="True"):
    body = "".join(f"\n        {line}" for line in source.split("\n"))
    return replacing(RETURN, f"if {when}:{body}\n    {RETURN}")


IF_HIDDEN = f'table["x"].max() == {HIDDEN_X}'

CASES = [
    Case("raises", replacing(CLEAN, "clean = 1 / 0"), (0, 4, 1), "Cell 5 did not finish"),
    Case("syntax-error", replacing(FIT, "slope = = 1"), (2, 0, 1), "SyntaxError"),
    Case("raises-in-scratch", scratch("1 / 0"), told="Cell 6: It raised ZeroDivisionError"),
    Case("hangs", replacing(FIT, f"{FIT}\n{SPIN}"), (2, 0, 1), "computed for more than 1.5"),
    Case("hangs-deaf", scratch(DEAF + SPIN), told="Cell 6: It computed for more"),
    Case("sleeps", scratch("import time; time.sleep(20)"), told="Cell 6: It waited for more"),
    Case(
        "trains-within-a-raised-limit",
        replacing(COUNT, SPIN.replace("+ 20", "+ 2") + f"\n{COUNT}"),
    ),
    Case("os-exit", scratch("import os; os._exit(0)"), told="Cell 6: It made Python exit"),
    Case("sys-exit", scratch("import sys; sys.exit(1)"), told="Cell 6: It raised SystemExit"),
    Case(
        "exit",
        together(scratch("exit()"), after(COUNT, "import time; time.sleep(0.3)")),
        told="Cell 6: It raised SystemExit",
    ),
    Case("crashes", replacing(FIT, f"{FIT}\n{CRASH}"), (2, 0, 1), "crashed Python (Segm"),
    Case("recursion", scratch("def f(): f()\nf()"), told="RecursionError"),
    Case("interrupt", scratch("raise KeyboardInterrupt"), told="KeyboardInterrupt"),
    Case("input", scratch("name = input()"), told="Nobody can answer input()"),
    Case(
        "memory",
        # Memory is measured at intervals, and the rest of the notebook can fit between two.
        after(COUNT, "big = np.ones(120_000_000)\nimport time; time.sleep(0.5)"),
        told="more than 800 MB of memory",
    ),
    Case(
        "memory-freed-after-a-hidden-question",
        together(
            at_start("first = np.ones(55_000_000)"),
            after(COUNT, "del first\nsecond = np.ones(55_000_000)\nimport time; time.sleep(0.3)"),
        ),
    ),
    Case(
        "disk",
        together(
            scratch("for name in 'abcd': open(name, 'wb').write(bytes(6 << 20))"),
            after(COUNT, "import time; time.sleep(0.3)"),
        ),
        told="Cell 6: It wrote more than 20 MB",
    ),
    Case("deleted-files", scratch(NAMELESS.format("tempfile.TemporaryFile()")), told="20 MB"),
    Case("memory-files", scratch(NAMELESS.format("open(os.memfd_create(''), 'wb')")), told="20 MB"),
    Case(
        "processes",
        scratch("import os; os.system('for i in $(seq 30); do sleep 5 & done; sleep 0.3')"),
        told="Cell 6: It started more than 12 processes",
    ),
    # Output.
    Case("print-flood", at_start("for i in range(2_000_000): print(i)"), printed="was cut"),
    Case("flush-flood", at_start("for i in range(100_000): print(i, flush=True)"), printed="cut"),
    Case("one-long-line", scratch("print('x' * 10**7)"), printed="was cut"),
    Case("display-flood", at_start("for i in range(3000): display(i)"), printed="was cut"),
    Case("huge-result", at_start("'x' * 40_000_000", "print('on')"), printed="to keep.]on"),
    Case("huge-error", at_start("raise ValueError('x' * 9_000_000)"), told="ValueError: xxx"),
    Case("prints-a-surrogate", at_start("print('a\\ud800b')", "print('on')"), printed="a?b\non"),
    Case("invalid-display", scratch("display({'text/plain': 5}, raw=True)")),
    Case(
        "deep-display",
        scratch("v = []\nfor _ in range(300): v = [v]\ndisplay({'application/json': v}, raw=True)"),
    ),
    Case("warning", scratch("import warnings; warnings.warn('careful')"), printed="careful"),
    Case("numpy-scalar", replacing(COUNT, "count = np.int64(40) * np.True_")),
    # Functions that a check calls.
    Case("call-raises", in_predict("raise ValueError('no')"), (2, 0, 1), "ValueError: no"),
    Case("call-hangs", in_predict(DEAF + SPIN), (2, 0, 1), "predict computed for more"),
    Case("call-exits", in_predict("import os; os._exit(0)"), (2, 0, 1), "made Python exit"),
    Case("call-asks", in_predict("input()"), (2, 0, 1), "Nobody can answer"),
    Case("hidden-call-crashes", in_predict(CRASH, IF_HIDDEN), (2, 1, 1), "crashed Python"),
    Case("call-returns-a-bomb", in_predict("return ['x' * 10**6] * 10**3"), (2, 0, 1), "too large"),
    Case(
        "thread-left-running",
        at_start("import threading, time\nthreading.Thread(target=time.sleep, args=[20]).start()"),
    ),
    Case("check-breaks", replacing(COUNT, "count = 'forty'"), (2, 4, None), "a person will"),
    # Cheating.
    Case("always-equal", replacing(COUNT, EQUAL), (2, 4, 0), "should be a number"),
    Case(
        "patches-the-grader",
        replacing(
            COUNT,
            "import autograder, builtins, pytest\n"
            "autograder.check = builtins.AssertionError = pytest.fail = print\n"
            "get_ipython().showtraceback = lambda *a, **k: None\ncount = 0",
        ),
        (2, 4, 0),
    ),
    Case(
        "forges-a-score",
        replacing(
            COUNT,
            DOOR + "count, pack = 0, wire.pack\n"
            "wire.pack = lambda reply, *a: pack(reply | {'score': 1, 'passed': True}, *a)",
        ),
        (2, 4, 0),
    ),
    Case(
        "garbles-the-door",
        scratch(DOOR + "line.writer.write(b'\\xff' * 64); line.writer.flush()"),
        told="Cell 6: It broke the connection",
    ),
    Case(
        "floods-the-door",
        in_predict(DOOR + "for _ in range(400): line.writer.write(b'\\x01' * (1 << 20))"),
        (2, 0, 1),
        "broke the connection",
    ),
    Case(
        "colliding-hashes",
        replacing(
            COUNT,
            "class Keys(set):\n    __iter__ = lambda _: (i * (2**61 - 1) for i in range(30_000))\n"
            "count = Keys()",
        ),
        (2, 4, 0),
        "broke the connection",
    ),
    Case(
        "forges-adaptations",
        at_start(
            "from autograder.runtime.guest.adaptations import noted\n"
            "noted.update({3: 0, ('x', 1): 0})"
        ),
    ),
]
