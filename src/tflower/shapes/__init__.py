"""The result types of each op."""
