"""What students run on their own machines."""
