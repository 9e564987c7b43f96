"""The graph: layers in an order in which each reads only earlier ones."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.common.validation import require, require_at_most
from logic2hw.common.wording import printable
from logic2hw.errors import InputError
from logic2hw.graph.operator import Operator, Size
from logic2hw.graph.operators.concat import Concat
from logic2hw.graph.operators.gather import Gather
from logic2hw.graph.operators.input import Input
from logic2hw.graph.operators.linear import Linear
from logic2hw.graph.operators.luts import Luts
from logic2hw.graph.operators.maximum import Maximum
from logic2hw.graph.operators.thresholds import Thresholds
from logic2hw.graph.operators.votes import Votes
from logic2hw.graph.operators.window import Window
from logic2hw.graph.tensor import Tensor
from logic2hw.graph.unrolled import Cells, Unrolled
from logic2hw.netlist import Builder, Netlist, Readout

Value = TypeVar("Value")

MAX_LAYERS = 2**18
MAX_TOTAL_VALUES = 2**31  # in all tensors together, for one row
MAX_UNROLLED_CELLS = 2**25
MAX_UNROLLED_PINS = 2**27

_VALUES_AT_ONCE = 2**21  # that `forward_rows` rows put in the largest tensor
_TOTAL_VALUES_AT_ONCE = 2**26  # and in all tensors


@dataclass(frozen=True, eq=False)
class Layer:
    """An operator, applied to the results of earlier layers."""

    operator: Operator
    sources: tuple[int, ...] = ()  # the indices of those layers
    name: str = ""  # in the source model, for messages

    def result(self, earlier: Sequence[Tensor]) -> Tensor:
        """Check the layer as the one that follows these, and return its shape and range."""
        with self.named(len(earlier)):
            require_at_most(len(earlier) + 1, MAX_LAYERS, "layers")
            require(
                isinstance(self.operator, Input) == (not earlier), "the input must be the first layer, and no other"
            )
            require(
                all(0 <= source < len(earlier) for source in self.sources), "it reads a layer that is not before it"
            )
            return self.operator.result([earlier[source] for source in self.sources])

    def same_as(self, other: "Layer") -> bool:
        if type(self.operator) is not type(other.operator) or self.sources != other.sources:
            return False
        return all(np.array_equal(value, vars(other.operator)[key]) for key, value in vars(self.operator).items())

    @contextmanager
    def named(self, index: int) -> Iterator[None]:
        """Name this layer in the refusals that are raised inside."""
        try:
            yield
        except InputError as error:
            title = printable(self.name) or f"layer {index}"
            raise InputError(f"{title} ({self.operator.name}): {error.cause}", error.remedy) from error


class Graph:
    """The first layer is the `Input`, and the last layer's values, flattened, are the scores.

    Making one checks it, and works out every shape and range. Nothing is unrolled before `lower` is called.
    """

    def __init__(self, layers: Sequence[Layer], tensors: Sequence[Tensor] | None = None) -> None:
        """Only `GraphBuilder` passes `tensors`, as it has checked each layer already."""
        require(layers, "the model has no layers")
        self.layers = tuple(layers)
        self.tensors = tuple(tensors or _results(layers))  # the result of each layer
        require_at_most(sum(tensor.size for tensor in self.tensors), MAX_TOTAL_VALUES, "values a row")

    @property
    def input(self) -> Input:
        operator = self.layers[0].operator
        assert isinstance(operator, Input)
        return operator

    @property
    def inputs(self) -> int:
        """The number of bits in a row."""
        return self.tensors[0].size * self.input.width

    @property
    def output(self) -> Tensor:
        return self.tensors[-1]

    @property
    def outputs(self) -> int:
        return self.output.size

    @cached_property
    def readers(self) -> tuple[tuple[int, ...], ...]:
        """The layers that read each layer, in order."""
        readers: list[list[int]] = [[] for _ in self.layers]
        for index, layer in enumerate(self.layers):
            for source in dict.fromkeys(layer.sources):
                readers[source].append(index)
        return tuple(map(tuple, readers))

    @cached_property
    def is_flat(self) -> bool:
        """Whether it is plain layers of gates, or of neurons that give one bit: each unit then unrolls to one cell."""
        operators = {type(layer.operator) for layer in self.layers}
        if not operators <= {Input, Gather, Concat, Luts, Votes, Linear, Thresholds} or {Luts, Linear} <= operators:
            return False
        for layer, tensor in zip(self.layers, self.tensors, strict=True):
            reads_sums = not all(self.tensors[source].is_bits for source in layer.sources)
            is_sum = isinstance(layer.operator, Linear | Votes)
            if tensor.positions or not (is_sum or tensor.is_bits) or (is_sum and reads_sums):
                return False
        return True

    def same_as(self, other: "Graph") -> bool:
        """Whether the two have the same operators, with equal fields, joined alike. They then compute the same."""
        return len(self.layers) == len(other.layers) and all(map(Layer.same_as, self.layers, other.layers))

    def only_reader(self, index: int) -> int | None:
        """Return the layer that reads this one, if there is just one."""
        readers = self.readers[index]
        return readers[0] if len(readers) == 1 else None

    def max_pool_at(self, index: int) -> int | None:
        """Return the `Maximum` that makes a pool of this layer, if it is a window that nothing else reads."""
        window = self.layers[index].operator
        reader = self.only_reader(index)
        if not isinstance(window, Window) or reader is None:
            return None
        maximum = self.layers[reader].operator
        return reader if isinstance(maximum, Maximum) and maximum.taps == window.taps else None

    def source_tensors(self, index: int) -> list[Tensor]:
        return [self.tensors[source] for source in self.layers[index].sources]

    @cached_property
    def sizes(self) -> tuple[Size, ...]:
        """The size of each layer."""
        return tuple(
            layer.operator.size(self.source_tensors(index), self.tensors[index])
            for index, layer in enumerate(self.layers)
        )

    @cached_property
    def size(self) -> Size:
        """The size of the whole, with the sums that are the scores."""
        return sum(self.sizes, Size(sums=self.outputs, pins=self.outputs * self.output.terms))

    @property
    def forward_rows(self) -> int:
        """How many rows `forward` should be given at once, to keep its memory small."""
        sizes = [tensor.size for tensor in self.tensors]
        return math.ceil(min(_VALUES_AT_ONCE / max(sizes), _TOTAL_VALUES_AT_ONCE / sum(sizes)))

    def forward(self, bits: Array) -> Array:
        """Return the `(rows, outputs)` int64 scores of `(rows, inputs)` uint8 bits. This is the reference."""
        for values in self.values(bits):
            scores = values
        return scores.reshape(len(bits), self.outputs).astype(np.int64, order="C")

    def values(self, bits: Array) -> Iterator[Array]:
        """Yield the `(rows, *shape)` result of each layer in turn, in its tensor's `dtype`."""

        def compute(index: int, sources: list[Array]) -> Array:
            return self.layers[index].operator.forward(sources).astype(self.tensors[index].dtype, copy=False)

        return self._walk(bits, compute)

    @property
    def can_unroll(self) -> bool:
        return self.size.gates + self.size.sums <= MAX_UNROLLED_CELLS and self._unrolled_pins <= MAX_UNROLLED_PINS

    def lower(self, readout: Readout | None = None) -> Netlist:
        """Unroll the graph to single bits, unsimplified, or refuse at once if that would be too large.

        The layers that make cells are numbered from 0 in the cells' origins.
        """
        cause = (
            f"unrolled, the model has up to {self.size.gates + self.size.sums:,} cells with {self._unrolled_pins:,} "
            f"pins, and the limits are {MAX_UNROLLED_CELLS:,} and {MAX_UNROLLED_PINS:,}"
        )
        require(self.can_unroll, cause, "Use a smaller model, or what needs no netlist, such as `run` or --target c.")
        builder = Builder(self.inputs)
        depth = 0

        def unroll(index: int, sources: list[Unrolled]) -> Unrolled:
            nonlocal depth
            cells = Cells(builder, depth, self.source_tensors(index))
            with self.layers[index].named(index):
                result = self.layers[index].operator.lower(cells, sources)
            if cells.count:
                depth += 1
            return result

        for result in self._walk(Unrolled.of_bits(builder.inputs), unroll):
            scores = result
        Cells(builder, depth, [self.output]).sums(scores)
        return builder.finish(self.outputs, readout)

    @property
    def _unrolled_pins(self) -> int:
        """The pins of the netlist, or the terms of any tensor on the way if those are more."""
        return max(self.size.pins, *(tensor.size * tensor.terms for tensor in self.tensors))

    def _walk(self, row: Value, step: Callable[[int, list[Value]], Value]) -> Iterator[Value]:
        """Yield what `step` makes of each layer's sources, keeping a result only until its last reader."""
        live = {0: step(0, [row])}
        yield live[0]
        for index, layer in enumerate(self.layers[1:], 1):
            live[index] = step(index, [live[source] for source in layer.sources])
            yield live[index]
            for source in set(layer.sources):
                if self.readers[source][-1] == index:
                    del live[source]


def _results(layers: Sequence[Layer]) -> list[Tensor]:
    tensors: list[Tensor] = []
    for layer in layers:
        tensors.append(layer.result(tensors))
    return tensors
