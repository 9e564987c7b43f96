"""A netlist as an ONNX graph of standard operators: a few tensor operations for each level."""

from itertools import groupby

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.emit.onnx.model import EXACT_IN_FLOAT32, INPUT, Model
from logic2hw.netlist import LUT, Cell, Netlist
from logic2hw.passes.levels import levels_of

_SPARSEST_MATRIX = 16  # entries for each weight


def to_onnx(netlist: Netlist, name: str) -> bytes:
    """Return the file of a simplified netlist."""
    graph, levels = _Graph(netlist), levels_of(netlist).tolist()
    cells = list(netlist.cells())

    def kind(cell: Cell) -> tuple[int, int, int]:
        return levels[cell.node], cell.kind, len(cell.pins) * (cell.kind == LUT)

    for _, same in groupby(sorted(cells[: -netlist.outputs], key=kind), kind):
        graph.add_cells(list(same))
    scores = graph.sums(cells[-netlist.outputs :])
    return graph.finish(name, netlist.inputs, netlist.outputs, scores, graph.integers, netlist.readout)


class _Graph(Model):
    def __init__(self, netlist: Netlist) -> None:
        super().__init__()
        reach = max(abs(cell.value) + sum(map(abs, cell.weights)) for cell in netlist.cells() if cell.kind != LUT)
        self.integers = np.dtype(np.int32 if reach < 2**31 else np.int64)
        self._exact = np.dtype(np.float32 if reach < EXACT_IN_FLOAT32 else np.int64)  # float products are far faster
        self._tensors = [(INPUT, netlist.inputs)]  # of uint8 bits, with their widths
        self._places = {1 + i: (0, i) for i in range(netlist.inputs)}  # a tensor and a column, by node

    def add_cells(self, cells: list[Cell]) -> None:
        if cells[0].kind == LUT:
            size = len(cells[0].pins)
            pins = self.cast(self._gather(np.array([cell.pins for cell in cells]) >> 1), np.dtype(np.int32))
            address = self._weighed(pins, 1 << np.arange(size, dtype=np.int32))
            tables = (
                np.array([cell.value for cell in cells], np.uint64)[:, None] >> np.arange(2**size, dtype=np.uint64) & 1
            )
            starts = np.arange(len(cells), dtype=np.int32) << size
            bits = self.node("Gather", tables.astype(np.uint8).ravel(), self.node("Add", address, starts))
        else:
            bits = self.cast(self.node("Greater", self.sums(cells), np.array(-1, self.integers)), np.dtype(np.uint8))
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
        bits = self.cast(self._gather(nodes if dense else pins), self._exact)
        totals = self.node("MatMul", bits, weights.T.copy()) if dense else self._weighed(bits, weights)
        return self.node(
            "Add", self.cast(totals, self.integers), np.array([cell.value for cell in cells], self.integers)
        )

    def _weighed(self, values: str, weights: Array) -> str:
        return self.node("ReduceSum", self.node("Mul", values, weights), np.array([2]), keepdims=0)

    def _gather(self, nodes: Array) -> str:
        tensors, columns = np.array([self._places[node] for node in nodes.ravel().tolist()]).T
        used, which = np.unique(tensors, return_inverse=True)
        names, widths = zip(*(self._tensors[index] for index in used), strict=True)
        joined = self.node("Concat", *names, axis=1) if len(names) > 1 else names[0]
        indices = np.cumsum([0, *widths])[which] + columns
        return self.node("Gather", joined, indices.reshape(nodes.shape).astype(np.int32), axis=1)
