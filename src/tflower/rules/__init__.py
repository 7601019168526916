"""Rule tables, one file for each family of ops."""
