"""Errors that are shown to the user as a message, never as a traceback."""


class AutograderError(Exception):
    """A wrong call or bad input. The message names the cause and the next step."""


class AssignmentError(AutograderError):
    """A mistake in an instructor's assignment."""
