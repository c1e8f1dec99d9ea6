from autograder.checks.failure import Failure


def verdict(check, *arguments, **named):
    """The summary and hint that a student would read, or "" if the check passes."""
    try:
        check(*arguments, **named)
    except Failure as failure:
        return f"{failure.feedback.summary} {failure.feedback.hint}"
    return ""


def assert_says(found, wanted):
    assert wanted in found if wanted else found == "", found
