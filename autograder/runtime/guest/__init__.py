"""Code that runs in the student's process. It imports nothing from the trusted side."""
