"""PyTorch's files and live modules, as trees of arrays."""
