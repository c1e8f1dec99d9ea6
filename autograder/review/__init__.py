"""The local web app in which staff mark written answers and override scores."""
