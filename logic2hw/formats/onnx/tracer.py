"""Running a graph on a traced input."""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.common.validation import require
from logic2hw.errors import InputError
from logic2hw.formats.onnx import branches, joins
from logic2hw.formats.onnx.evaluation import MONOTONE, Evaluator, Tensor, Traits, places_of
from logic2hw.formats.onnx.model import Node
from logic2hw.formats.onnx.operators import classifiers
from logic2hw.formats.onnx.pooling import max_pooled
from logic2hw.formats.onnx.reading import Reading
from logic2hw.formats.onnx.sums import integer_sums
from logic2hw.formats.onnx.tensors import integer_limits, is_integer, widened
from logic2hw.formats.onnx.tracing import Step, Traced, per_kind
from logic2hw.graph import Window

_PLAIN_LAYERS = "Export plain layers, with constant weights."


class Tracer(Evaluator):
    """`noisy` names the values that the graph itself computes with a last place of noise."""

    def __init__(self, opset: int, batch: int, reading: Reading, noisy: Collection[str]) -> None:
        super().__init__(opset, batch)
        self._reading = reading
        self._noisy = noisy
        self._node = Node("", "", (), ())

    def enter(self, node: Node, operands: list[Tensor], computed: int) -> None:
        self._node = node
        for index, operand in enumerate(operands):
            if not isinstance(operand, Traced):
                continue
            require(
                node.operator not in classifiers.OPERATORS, "is supported only at the end of the graph", _PLAIN_LAYERS
            )
            cause = f"is unsupported where its input {node.inputs[index]!r} depends on the graph's input"
            require(index < computed, cause, _PLAIN_LAYERS)
            if node.outputs[0] in self._noisy:
                operands[index] = replace(operand, is_noisy=True)

    def map(self, function: Callable[..., Array], *operands: Tensor, traits: Traits = MONOTONE) -> Tensor:
        traced = [operand for operand in operands if isinstance(operand, Traced)]
        if not traced:
            return super().map(function, *operands, traits=traits)
        x = traced[0]
        shape = np.broadcast_shapes(*(operand.shape for operand in operands))
        cause = f"spreads a computed tensor over the shape {list(shape)}, which is unsupported"
        require(all(math.prod(each.shape) == math.prod(shape) for each in traced), cause, "Export without that node.")
        dtype = np.asarray(function(*(np.zeros(1, operand.dtype) for operand in operands))).dtype
        if traits.converts and is_integer(dtype):
            _require_within(x, dtype)
        if not branches.are_of_one_value(traced):
            return self._added(traced, traits, shape, dtype)
        if traits.may_overflow and dtype in (np.int32, np.int64):
            function = _saturating(function, dtype)
        elif traits.may_overflow and is_integer(dtype):
            _require_within(
                self.map(_in_floats(function), *operands, traits=replace(traits, may_overflow=False)), dtype
            )
        try:
            result = _mapped(function, operands, traits, shape, dtype)
        except InputError as refusal:
            if not traits.signs or len(traced) == 1:
                raise
            try:  # Two quantizers of one value still add up as levels.
                return self._added(traced, traits, shape, dtype)
            except InputError:
                raise refusal from None
        return replace(
            result,
            quantizer=self._node.title if traits.quantizes else result.quantizer,
            order_matters=result.order_matters or traits.order_matters,
        )

    def _added(self, traced: list[Traced], traits: Traits, shape: tuple[int, ...], dtype: np.dtype) -> Traced:
        cause = "combines tensors from different layers or places, which only Add, Sub, Sum and Concat may"
        require(traits.signs, cause, "Join branches by adding or concatenating them.")
        parts = [self._reading.codes(monotone(each)) for each in traced]
        return joins.added(self._reading.layers, self._node.title, parts, traits.signs, shape, dtype)

    def move(self, arrange: Callable[[Array], Array], x: Tensor) -> Tensor:
        if not isinstance(x, Traced):
            return super().move(arrange, x)
        return monotone(x).take(np.asarray(arrange(places_of(x))))

    def concatenate(self, parts: Sequence[Tensor], axis: int) -> Tensor:
        are_traced = [isinstance(part, Traced) for part in parts]
        if not any(are_traced):
            return super().concatenate(parts, axis)
        require(all(are_traced), "joins a constant to a computed tensor, which is unsupported", "Use Pad for that.")
        codes = [self._reading.codes(monotone(part)) for part in parts]
        shapes = [part.shape for part in parts]
        return joins.concatenated(self._reading.layers, self._node.title, codes, shapes, axis, parts[0].dtype)

    def pool(self, x: Tensor, window: Window) -> Tensor:
        if not isinstance(x, Traced):
            return super().pool(x, window)
        return max_pooled(self._reading, self._node.title, monotone(x), window)

    def products(self, x: Tensor, weights: Array, window: Window | None = None, trained: bool = True) -> Tensor:
        if not isinstance(x, Traced):
            return super().products(x, weights, window, trained)
        return integer_sums(self._reading, self._node, monotone(x), weights, window, trained)


def monotone(x: Traced) -> Traced:
    cause = f"{x.quantizer or 'a node before it'} gives values that are not monotone in a layer's sum"
    require(x.pieces is None, cause, branches.not_monotone().remedy)
    return x


def _mapped(
    function: Callable[..., Array], operands: Sequence[Tensor], traits: Traits, shape: tuple[int, ...], dtype: np.dtype
) -> Traced:
    """Apply a function to parameters and to functions of one value."""
    places = [place for place, operand in enumerate(operands) if isinstance(operand, Traced)]
    place = places[0]
    columns = [operand.kinds if isinstance(operand, Traced) else _per_element(operand, shape) for operand in operands]
    x: Traced = operands[place]
    for column in columns:
        if column.size > 1 and column is not x.kinds:
            x = x.split_by(column)
    arguments = [per_kind(x.kinds, column) if column.size > 1 else column for column in columns]
    if len(places) > 1 or x.pieces is not None or place >= traits.monotone:
        aligned = [
            operand.with_kinds(x.kinds, argument) if isinstance(operand, Traced) else argument
            for operand, argument in zip(operands, arguments, strict=True)
        ]
        return branches.joined(function, aligned, traits.monotone, shape, dtype)

    def in_place(values: Array, *others: Array) -> Array:
        return function(*others[:place], values, *others[place:])

    step = Step(in_place if place else function, (*arguments[:place], *arguments[place + 1 :]))
    return replace(x.with_step(step, shape, dtype), is_straight=x.is_straight and traits.linear)


def _per_element(constant: Array, shape: tuple[int, ...]) -> Array:
    has_nan = constant.dtype.kind == "f" and np.isnan(constant).any()
    require(not has_nan, "has NaN among its parameters", "Export an earlier checkpoint.")
    return (constant if constant.size == 1 else np.broadcast_to(constant, shape)).ravel()


def _in_floats(function: Callable[..., Array]) -> Callable[..., Array]:
    return lambda *operands: function(*(widened(each).astype(np.float64) for each in operands))


def _saturating(function: Callable[..., Array], dtype: np.dtype) -> Callable[..., Array]:
    """ONNX leaves an overflow undefined, and only the far ends of a wide type have one. This keeps it monotone."""
    lowest, highest = map(dtype.type, integer_limits(dtype))

    def saturating(*operands: Array) -> Array:
        rough = _in_floats(function)(*operands)
        return np.where(rough <= lowest, lowest, np.where(rough >= highest, highest, function(*operands)))

    return saturating


def _require_within(x: Traced, dtype: np.dtype) -> None:
    lowest, highest = integer_limits(dtype)
    ends = monotone(x).ends()
    cause = f"can give values from {ends.min():.6g} to {ends.max():.6g}, which wrap around in {dtype}"
    require(lowest <= ends.min() and ends.max() <= highest, cause, "Compute in a wider type, or clip first.")
