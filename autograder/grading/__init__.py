"""Grading one submission, and handing many to parallel workers."""
