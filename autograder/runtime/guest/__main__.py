"""Entry point of the kernels' warm parent, and of a cold kernel."""

import gc
import os
import traceback
from pathlib import Path

from autograder.runtime.spawning import CAN_FORK, Channel, Entry


def main() -> None:
    entry = Entry("autograder.runtime.guest")
    if entry.warm:
        gc.disable()  # importing makes little garbage, and collecting it takes a third of the time
        from autograder.runtime.guest import app, preload, sandbox  # noqa: F401

        preload.preload(entry.argument.split())
        sandbox.prepare()
    entry.serve(_start_kernel)


def _start_kernel(line: Channel) -> None:
    import msgspec

    from autograder.runtime.protocol import Launch

    line.writer.write(b"%d\n" % os.getpid())
    line.writer.flush()
    try:
        launch = msgspec.json.decode(line.reader.readline(), type=Launch)
        os.dup2(1, 2)  # stdout leads nowhere; stderr was the grader's terminal
        box = Path(launch.folder, "box")
        if CAN_FORK:
            from autograder.runtime.guest.sandbox import Sandbox
            from autograder.runtime.guest.supervisor import fork_kept_child

            sandbox = Sandbox(launch)
            fork_kept_child(line, Path(launch.folder), sandbox)
            box = sandbox.enter()
        from autograder.runtime.guest.app import run_kernel

        run_kernel(line, box, launch)
    except Exception:
        from autograder.runtime import wire

        wire.send(line.writer, {"error": "start", "detail": traceback.format_exc()})


if __name__ == "__main__":
    main()
