"""What the table of samples seldom or never draws, in an optional file for each family of ops.

That is NaN, ties, empty tensors, rare attributes, operands that an op rejects, and sequences of ops
on one handle. A file has a generator `cases()` for stateless ops, or scripts for stateful ones.
"""
