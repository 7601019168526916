"""What each op requires of operands of static shape, beyond what its shape rule notices.

A shape rule says what an op gives if it runs. A requirement says whether it can run at all. It
takes a `Given` for each input and attributes by name, and raises `ShapeError` where the kernel
would fail whatever the data. Three more keywords are there to ask for: `op_name`, `attrs`, and
`result`, which is the first result's shape if that is static.
"""
