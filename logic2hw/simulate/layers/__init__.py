"""From a graph to a program of loops over positions: where each tensor lies, and which loop computes it."""
