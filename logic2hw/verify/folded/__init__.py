"""The proof of a folded design, and its sampled run. docs/folding.md explains the argument."""
