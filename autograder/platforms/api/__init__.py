"""Talking to Canvas and Moodle."""
