"""Entry point of the kernels' warm parent, and of a cold kernel."""

import gc
import os
import traceback
from pathlib import Path

from autograder.spawning import CAN_FORK, Entry, Line


def main() -> None:
    entry = Entry("autograder.kernel")
    if entry.warm:
        gc.disable()  # importing makes little garbage, and collecting it takes a third of the time
        from autograder.kernel import app, keeper, preload, sandbox  # noqa: F401

        preload.preload(entry.argument.split())
        sandbox.prepare()
    entry.serve(_start_kernel)


def _start_kernel(line: Line) -> None:
    import msgspec

    from autograder.kernel.launch import Launch

    line.writer.write(b"%d\n" % os.getpid())
    line.writer.flush()
    try:
        launch = msgspec.json.decode(line.reader.readline(), type=Launch)
        os.dup2(1, 2)  # stdout leads nowhere; stderr was the grader's terminal
        box = Path(launch.folder, "box")
        if CAN_FORK:
            from autograder.kernel.keeper import fork_kept_child
            from autograder.kernel.sandbox import Sandbox

            sandbox = Sandbox(launch)
            fork_kept_child(line, Path(launch.folder), sandbox)
            box = sandbox.enter()
        from autograder.kernel.app import run_kernel

        run_kernel(line, box, launch)
    except Exception:
        from autograder.kernel import wire

        wire.send(line.writer, {"error": "start", "detail": traceback.format_exc()})


if __name__ == "__main__":
    main()
