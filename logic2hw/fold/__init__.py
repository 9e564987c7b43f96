"""From a graph to engines that each compute a layer over many clocks. docs/folding.md describes the design.

`stages`, `cutting` and `kernels` say what is to be computed, and proofs trust them. The rest chooses how and when.
"""
