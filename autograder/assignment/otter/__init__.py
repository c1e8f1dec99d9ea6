"""Reading a master notebook that was written for `otter assign`."""

PLACEHOLDER = "_Type your answer here, replacing this text._"
