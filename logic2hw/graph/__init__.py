"""The graph of layers that every model is read into. `docs/architecture.md` describes it.

A tensor has the axes `(*positions, channels)`, and the array of its values has one more in front, for the rows.
"""

from logic2hw.graph.builder import GraphBuilder
from logic2hw.graph.graph import Graph, Layer
from logic2hw.graph.nodes import NodeBuilder
from logic2hw.graph.operator import OPERATORS, ZERO, Operator, Size
from logic2hw.graph.operators.add import Add
from logic2hw.graph.operators.concat import Concat
from logic2hw.graph.operators.gather import Gather
from logic2hw.graph.operators.input import Input
from logic2hw.graph.operators.linear import Linear
from logic2hw.graph.operators.luts import Luts
from logic2hw.graph.operators.maximum import Maximum
from logic2hw.graph.operators.reshape import Reshape
from logic2hw.graph.operators.thresholds import Thresholds
from logic2hw.graph.operators.transpose import Transpose
from logic2hw.graph.operators.votes import Votes
from logic2hw.graph.operators.window import Window
from logic2hw.graph.tensor import Tensor
from logic2hw.graph.wiring import Wiring

__all__ = [
    "OPERATORS", "ZERO", "Add", "Concat", "Gather", "Graph", "GraphBuilder", "Input", "Layer", "Linear", "Luts",
    "Maximum", "NodeBuilder", "Operator", "Reshape", "Size", "Tensor", "Thresholds", "Transpose", "Votes", "Window",
    "Wiring",
]  # fmt: skip
