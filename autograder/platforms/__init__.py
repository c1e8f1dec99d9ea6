"""Learning platforms: their downloads, grade files and APIs."""
