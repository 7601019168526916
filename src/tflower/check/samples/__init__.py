"""The operands and attributes on which ops are tried."""
