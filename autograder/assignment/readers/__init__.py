"""A reader for each format of master notebook: our own, Otter's and nbgrader's."""
