"""Notebooks as files: the one reader, and what their code says."""
