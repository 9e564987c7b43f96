"""A netlist as an ONNX graph of standard operators: a few tensor operations for each level."""

from itertools import groupby
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from logic2hw.arrays import Array
from logic2hw.netlist import LUT, Cell, Netlist
from logic2hw.passes.levels import levels_of

_OPSET, _IR_VERSION = 13, 7
_SPARSEST_MATRIX = 16  # entries for each weight


def to_onnx(netlist: Netlist, name: str) -> bytes:
    """From `x`, uint8 rows of 0 and 1, to `scores` and `label`. `netlist` is simplified."""
    graph, levels = _Graph(netlist), levels_of(netlist).tolist()
    cells = list(netlist.cells())

    def kind(cell: Cell) -> tuple[int, int, int]:
        return levels[cell.node], cell.kind, len(cell.pins) * (cell.kind == LUT)

    for _, same in groupby(sorted(cells[: -netlist.outputs], key=kind), kind):
        graph.add_cells(list(same))
    scores = graph.node("Identity", graph.sums(cells[-netlist.outputs :]), output="scores")
    readout = netlist.readout
    if netlist.outputs == 1:
        if cut := readout.cut:
            comparison = "GreaterOrEqual" if cut.upper else "Less"
            scores = graph.node(comparison, graph.node("Cast", scores, to=TensorProto.INT64), np.array(cut.score))
        graph.node("Reshape", graph.node("Cast", scores, to=TensorProto.INT64), np.array([-1]), output="label")
    else:
        if readout.ranks is not None:
            starts = np.arange(netlist.outputs) * readout.ranks.shape[1] - readout.lowest
            scores = graph.node(
                "Gather", readout.ranks.ravel(), graph.node("Add", scores, starts.astype(graph.integers))
            )
        graph.node("ArgMax", scores, axis=1, keepdims=0, output="label")
    x = helper.make_tensor_value_info("x", TensorProto.UINT8, ["rows", netlist.inputs])
    outputs = [
        helper.make_tensor_value_info(
            "scores", helper.np_dtype_to_tensor_dtype(graph.integers), ["rows", netlist.outputs]
        ),
        helper.make_tensor_value_info("label", TensorProto.INT64, ["rows"]),
    ]
    made = helper.make_graph(graph.nodes, name, [x], outputs, graph.constants)
    model = helper.make_model(
        made, opset_imports=[helper.make_opsetid("", _OPSET)], ir_version=_IR_VERSION, producer_name="logic2hw"
    )
    return bytes(model.SerializeToString())


class _Graph:
    def __init__(self, netlist: Netlist) -> None:
        reach = max(abs(cell.value) + sum(map(abs, cell.weights)) for cell in netlist.cells() if cell.kind != LUT)
        self.integers = np.dtype(np.int32 if reach < 2**31 else np.int64)
        self._exact = np.dtype(np.float32 if reach < 2**24 else np.int64)  # float products are far faster
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self._tensors = [("x", netlist.inputs)]  # of uint8 bits, with their widths
        self._places = {1 + i: (0, i) for i in range(netlist.inputs)}  # a tensor and a column, by node

    def node(self, operator: str, *operands: str | Array, output: str = "", **attributes: Any) -> str:
        names = []
        for operand in operands:
            names.append(operand if isinstance(operand, str) else f"constant{len(self.constants)}")
            if not isinstance(operand, str):
                self.constants.append(numpy_helper.from_array(operand, names[-1]))
        self.nodes.append(helper.make_node(operator, names, [output := output or f"t{len(self.nodes)}"], **attributes))
        return output

    def add_cells(self, cells: list[Cell]) -> None:
        if cells[0].kind == LUT:
            size = len(cells[0].pins)
            pins = self._cast(self._gather(np.array([cell.pins for cell in cells]) >> 1), np.dtype(np.int32))
            address = self._weighed(pins, 1 << np.arange(size, dtype=np.int32))
            tables = (
                np.array([cell.value for cell in cells], np.uint64)[:, None] >> np.arange(2**size, dtype=np.uint64) & 1
            )
            starts = np.arange(len(cells), dtype=np.int32) << size
            bits = self.node("Gather", tables.astype(np.uint8).ravel(), self.node("Add", address, starts))
        else:
            bits = self._cast(self.node("Greater", self.sums(cells), np.array(-1, self.integers)), np.dtype(np.uint8))
        self._places |= {cell.node: (len(self._tensors), column) for column, cell in enumerate(cells)}
        self._tensors.append((bits, len(cells)))

    def sums(self, cells: list[Cell]) -> str:
        """One matrix product, or where that would be nearly empty, each sum's own pins and weights."""
        nodes = np.array(sorted({pin >> 1 for cell in cells for pin in cell.pins}) or [1])
        dense = len(nodes) * len(cells) <= _SPARSEST_MATRIX * sum(1 + len(cell.pins) for cell in cells)
        shape = (len(cells), len(nodes) if dense else max(len(cell.pins) for cell in cells) or 1)
        weights, pins = np.zeros(shape, self._exact), np.ones(shape, int)
        for row, cell in enumerate(cells):
            own = np.array(cell.pins, int) >> 1
            columns = np.searchsorted(nodes, own) if dense else np.arange(len(own))
            weights[row, columns], pins[row, columns] = cell.weights, own
        bits = self._cast(self._gather(nodes if dense else pins), self._exact)
        totals = self.node("MatMul", bits, weights.T.copy()) if dense else self._weighed(bits, weights)
        return self.node(
            "Add", self._cast(totals, self.integers), np.array([cell.value for cell in cells], self.integers)
        )

    def _weighed(self, values: str, weights: Array) -> str:
        return self.node("ReduceSum", self.node("Mul", values, weights), np.array([2]), keepdims=0)

    def _cast(self, tensor: str, dtype: np.dtype) -> str:
        return self.node("Cast", tensor, to=helper.np_dtype_to_tensor_dtype(dtype))

    def _gather(self, nodes: Array) -> str:
        tensors, columns = np.array([self._places[node] for node in nodes.ravel().tolist()]).T
        used, which = np.unique(tensors, return_inverse=True)
        names, widths = zip(*(self._tensors[index] for index in used), strict=True)
        joined = self.node("Concat", *names, axis=1) if len(names) > 1 else names[0]
        indices = np.cumsum([0, *widths])[which] + columns
        return self.node("Gather", joined, indices.reshape(nodes.shape).astype(np.int32), axis=1)
