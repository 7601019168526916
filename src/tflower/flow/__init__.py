"""One view of While, If, Case and calls, and the threading of state through them."""
