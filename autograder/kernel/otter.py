"""The first cell of an Otter course's notebook calls this."""

from autograder.runtime.guest.otter import stand_in

__all__ = ["stand_in"]
