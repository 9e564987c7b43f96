"""The engines, buffers and stream of a folded design, in Amaranth. The plan decides every size and every clock."""
