"""The one model of an assignment, and how it is read from an instructor's files."""
