"""Grading the submissions of an Otter or nbgrader course, where and as its own tool would."""
