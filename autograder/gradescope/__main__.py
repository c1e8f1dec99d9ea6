"""Entry point of run_autograder and, with --prove, of the last step of setup.sh."""

import sys
from pathlib import Path

from autograder.gradescope.proof import solution_faults
from autograder.gradescope.runner import Runner


def main() -> None:
    root = Path(sys.argv[1])
    if "--prove" not in sys.argv:
        Runner(root).run()
    elif faults := solution_faults(root):
        sys.exit("\n".join(["The solution loses points in this image.", *faults]))
    else:
        print("The solution earns its points in this image.")


if __name__ == "__main__":
    main()
