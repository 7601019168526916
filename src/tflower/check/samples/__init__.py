"""The table of samples: operands and attributes that each op takes, in the file of its family.

An entry asks a `Draw` for every operand of the op and for the attributes that depend on them. An
op with no entry is given tensors that broadcast. `tflower check` and the tests of ops draw from it.

An entry may be wrong now and then, since a sample that the kernel rejects is dropped. It should
often give the cases that rules look for, such as a slice that takes everything.
"""
