"""Which operands each op accepts, one file for each family of ops."""
