"""Dynamic programming over a graph of states: the kernels, and the decoders on them."""
