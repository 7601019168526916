"""Check rewrites with numbers."""
