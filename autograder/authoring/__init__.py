"""The instructor's tools for making an assignment."""
