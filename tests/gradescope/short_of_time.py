"""The runner, with a clock that runs out as soon as the first check is over."""

import itertools
import math
from types import SimpleNamespace

from autograder.gradescope import timed
from autograder.gradescope.__main__ import main

if __name__ == "__main__":
    timed.time = SimpleNamespace(
        monotonic=itertools.chain([0], itertools.repeat(math.inf)).__next__
    )
    main()
