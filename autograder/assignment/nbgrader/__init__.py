"""Reading a source notebook that was written for nbgrader."""
