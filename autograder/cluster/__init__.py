"""Grading on a Dask cluster, with the same grader on each worker and no shared files."""
