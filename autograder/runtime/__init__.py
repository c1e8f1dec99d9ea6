"""Running a student's code. host/ is trusted, guest/ is their process, and both use the rest."""
