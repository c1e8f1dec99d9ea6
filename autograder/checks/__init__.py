"""The pytest plugin that scores checks, and the helpers that checks are written with."""
