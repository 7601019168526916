"""How each op makes or takes tensors that are padded to a bound."""
