"""Running a graph on a traced input."""

import math
from collections.abc import Callable, Collection
from dataclasses import replace

import numpy as np

from logic2hw.arrays import Array
from logic2hw.formats.onnx import branches
from logic2hw.formats.onnx.evaluation import MONOTONE, Evaluator, Tensor, Traits, places_of
from logic2hw.formats.onnx.model import Node
from logic2hw.formats.onnx.operators import classifiers
from logic2hw.formats.onnx.sums import integer_sums
from logic2hw.formats.onnx.tensors import integer_limits, is_integer, widened
from logic2hw.formats.onnx.tracing import Step, Traced
from logic2hw.formats.onnx.units import Units
from logic2hw.networks.validation import require

_CHAIN = "Export a plain chain of layers, with constant weights."


class Tracer(Evaluator):
    """`noisy` names the values that the graph itself computes with a last place of noise."""

    def __init__(self, opset: int, batch: int, units: Units, noisy: Collection[str]) -> None:
        super().__init__(opset, batch)
        self._units = units
        self._noisy = noisy
        self._title = ""

    def enter(self, node: Node, operands: list[Tensor], computed: int) -> None:
        self._title = node.title
        for index, operand in enumerate(operands):
            if not isinstance(operand, Traced):
                continue
            require(node.operator not in classifiers.OPERATORS, "is supported only at the end of the graph", _CHAIN)
            cause = f"is unsupported where its input {node.inputs[index]!r} depends on the graph's input"
            require(index < computed, cause, _CHAIN)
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
        if traits.may_overflow and dtype in (np.int32, np.int64):
            function = _saturating(function, dtype)
        elif traits.may_overflow and is_integer(dtype):
            _require_within(self.map(_in_floats(function), *operands, traits=Traits(traits.monotone)), dtype)
        arguments = [each if isinstance(each, Traced) else _per_element(each, shape) for each in operands]
        place = next(index for index, operand in enumerate(operands) if operand is x)
        if len(traced) == 1 and x.pieces is None and place < traits.monotone:
            result = _then(x, function, arguments, place, shape, dtype)
        else:
            result = branches.joined(function, arguments, traits.monotone, shape, dtype)
        return replace(
            result,
            quantizer=self._title if traits.quantizes else result.quantizer,
            order_matters=result.order_matters or traits.order_matters,
        )

    def move(self, arrange: Callable[[Array], Array], x: Tensor) -> Tensor:
        if not isinstance(x, Traced):
            return super().move(arrange, x)
        return monotone(x).take(np.asarray(arrange(places_of(x))))

    def pool(self, x: Tensor, windows: Array) -> Tensor:
        return monotone(x).pooled(windows) if isinstance(x, Traced) else super().pool(x, windows)

    def products(self, x: Tensor, places: Array, weights: Array) -> Tensor:
        if not isinstance(x, Traced):
            return super().products(x, places, weights)
        return integer_sums(self._title, self._units.digits(monotone(x)), places, weights)


def monotone(x: Traced) -> Traced:
    cause = f"{x.quantizer or 'a node before it'} gives values that are not monotone in a layer's sum"
    require(x.pieces is None, cause, branches.not_monotone().remedy)
    return x


def _per_element(constant: Array, shape: tuple[int, ...]) -> Array:
    has_nan = constant.dtype.kind == "f" and np.isnan(constant).any()
    require(not has_nan, "has NaN among its parameters", "Export an earlier checkpoint.")
    return (constant if constant.size == 1 else np.broadcast_to(constant, shape)).reshape(1, -1)


def _then(
    x: Traced,
    function: Callable[..., Array],
    arguments: list[Tensor],
    place: int,
    shape: tuple[int, ...],
    dtype: np.dtype,
) -> Traced:
    """A function that is monotone in `x`, which is the argument at `place`."""

    def in_place(values: Array, *others: Array) -> Array:
        return function(*others[:place], values, *others[place:])

    parameters = (*arguments[:place], *arguments[place + 1 :])
    step = Step(in_place if place else function, parameters)
    result = x.with_step(step, shape, dtype)
    if len(x.owners) == 1:
        return result
    ends = np.concatenate([x.at(x.low), x.at(x.high)])
    falls = step.function(ends.min(axis=0), *parameters) > step.function(ends.max(axis=0), *parameters)
    return replace(result, greatest=x.greatest ^ falls.ravel())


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
    ends = np.concatenate([monotone(x).at(x.low), x.at(x.high)]).astype(float)
    cause = f"can give values from {ends.min():.6g} to {ends.max():.6g}, which wrap around in {dtype}"
    require(lowest <= ends.min() and ends.max() <= highest, cause, "Compute in a wider type, or clip first.")
