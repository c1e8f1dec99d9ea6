"""The runner, with a clock that runs out as soon as the first question is begun."""

import itertools

from autograder.gradescope.__main__ import main
from autograder.grading.run import Budget

if __name__ == "__main__":
    answers = itertools.chain([True], itertools.repeat(False))
    Budget.allows_another_question = lambda _: next(answers)
    main()
