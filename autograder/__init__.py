"""An autograder for machine-learning notebooks."""
