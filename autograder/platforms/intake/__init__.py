"""From a notebook, a folder or a platform's download to one submission for each student."""
