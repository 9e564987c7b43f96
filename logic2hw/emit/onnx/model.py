"""An ONNX model, a node at a time."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike
from onnx import TensorProto, helper, numpy_helper

from logic2hw.common.arrays import Array
from logic2hw.netlist import Readout

INPUT = "x"
EXACT_IN_FLOAT32 = 2**24  # and every integer below it

_OPSET = 13
_IR_VERSION = 7


class Model:
    def __init__(self) -> None:
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def node(self, operator: str, *operands: str | Array, output: str = "", **attributes: Any) -> str:
        """Add a node whose operands are earlier results or constants, and return the name of its result."""
        names = [operand if isinstance(operand, str) else self.constant(operand) for operand in operands]
        output = output or f"t{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def constant(self, values: Array) -> str:
        name = f"constant{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.asarray(values), name))
        return name

    def cast(self, tensor: str, dtype: DTypeLike) -> str:
        return self.node("Cast", tensor, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def finish(self, name: str, inputs: int, outputs: int, scores: str, dtype: np.dtype, readout: Readout) -> bytes:
        """Return the file of a model that ends in these `(rows, outputs)` integers of `dtype`, and their label."""
        self._add_label(self.node("Identity", scores, output="scores"), outputs, dtype, readout)
        x = helper.make_tensor_value_info(INPUT, TensorProto.UINT8, ["rows", inputs])
        results = [
            helper.make_tensor_value_info("scores", helper.np_dtype_to_tensor_dtype(dtype), ["rows", outputs]),
            helper.make_tensor_value_info("label", TensorProto.INT64, ["rows"]),
        ]
        graph = helper.make_graph(self._nodes, name, [x], results, self._constants)
        model = helper.make_model(
            graph, opset_imports=[helper.make_opsetid("", _OPSET)], ir_version=_IR_VERSION, producer_name="logic2hw"
        )
        return bytes(model.SerializeToString())

    def _add_label(self, scores: str, outputs: int, dtype: np.dtype, readout: Readout) -> None:
        if outputs == 1:
            if cut := readout.cut:
                comparison = "GreaterOrEqual" if cut.upper else "Less"
                scores = self.node(comparison, self.cast(scores, np.int64), np.array(cut.score))
            self.node("Reshape", self.cast(scores, np.int64), np.array([-1]), output="label")
            return
        if readout.ranks is not None:
            starts = np.arange(outputs) * readout.ranks.shape[1] - readout.lowest
            scores = self.node("Gather", readout.ranks.ravel(), self.node("Add", scores, starts.astype(dtype)))
        self.node("ArgMax", scores, axis=1, keepdims=0, output="label")
