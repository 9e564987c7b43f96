"""A netlist or a graph as ONNX of standard operators, from `x`, uint8 rows of 0 and 1, to `scores` and `label`."""

from logic2hw.emit.onnx.cells import to_onnx
from logic2hw.emit.onnx.layers import graph_to_onnx

__all__ = ["graph_to_onnx", "to_onnx"]
