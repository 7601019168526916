"""The lowerings of the primitives. One may emit `tf` ops too, which are lowered in their turn."""
