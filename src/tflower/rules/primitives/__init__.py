"""Rules that state the many ops in the few that have a lowering, given static shapes."""
