"""Which values are one collection, what its elements are, and how many it has."""
