"""Views of result records: pages for students and staff, and similarity between submissions."""
