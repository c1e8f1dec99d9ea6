"""`autograder calibrate`: how far chance moves each metric, and how safe its threshold is."""
