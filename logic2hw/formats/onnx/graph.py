"""Running a model's nodes, and refusing each by name if it holds anything that is not understood."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.common.validation import EXPORT_AGAIN, require, require_at_most
from logic2hw.errors import InputError
from logic2hw.formats.onnx.evaluation import Evaluator, Tensor
from logic2hw.formats.onnx.model import Model, Node, needed_nodes
from logic2hw.formats.onnx.operators import operator_of

_MAX_COMPUTED = 2**29  # values, over all the nodes of one run


class OnnxGraph:
    """Values that do not depend on an input are computed once, when they are first needed."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._constants: dict[str, Tensor] = {}

    def run(
        self, nodes: Sequence[Node], inputs: Mapping[str, Tensor], wanted: Sequence[str], on: Evaluator
    ) -> list[Tensor]:
        """The `wanted` values. `inputs` may hold any value of the graph, whose maker is then not run."""
        nodes = needed_nodes([node for node in nodes if not inputs.keys() & set(node.outputs)], wanted)
        read = {*wanted, *(name for node in nodes for name in node.inputs if name)}
        varying = dict(inputs)
        computed = 0
        for node in nodes:
            if read.intersection(node.outputs) <= self._constants.keys():
                continue
            with naming(node):
                results = self._evaluate(node, varying, on)
                for name in node.outputs[len(results) :]:
                    require(name not in read, f"has the further output {name!r}, which is unsupported", "Leave it out.")
                computed += sum(math.prod(result.shape) for result in results)
                require_at_most(computed, _MAX_COMPUTED, "computed values")
            varies = any(name in varying for name in node.inputs)
            (varying if varies else self._constants).update(zip(node.outputs, results, strict=False))
        return [self._value(name, varying) for name in wanted]

    def _evaluate(self, node: Node, varying: Mapping[str, Tensor], on: Evaluator) -> tuple[Tensor, ...]:
        operator = operator_of(node)
        operator.check_inputs(node)
        attributes = operator.read_attributes(node, self.model.tensors)
        is_training = node.operator == "BatchNormalization" and any(node.outputs[1:])
        require(not is_training, "has the outputs of training mode", "Export after model.eval().")
        operands = [self._value(name, varying) if name else None for name in node.inputs]
        if operator.is_elementwise and on.batch > 1:
            ranks = {varying[name].ndim for name in node.inputs if name in varying}
            operands = [_for_one_sample(operand, ranks, on.batch) for operand in operands]
        on.enter(node, operands, operator.computed)
        try:
            result = operator.function(on, *operands, **attributes)
        except InputError:
            raise
        except (ValueError, IndexError, TypeError, ArithmeticError) as error:
            shapes = ", ".join(f"{each.dtype} {list(each.shape)}" for each in operands if each is not None)
            detail = " ".join(str(error).split())[:160]
            raise InputError(f"cannot be computed for one sample, on {shapes} ({detail})", EXPORT_AGAIN) from error
        return result if isinstance(result, tuple) else (result,)

    def _value(self, name: str, varying: Mapping[str, Tensor]) -> Tensor:
        if name in varying:
            return varying[name]
        if name not in self._constants:
            self._constants[name] = self.model.tensors.read(self.model.initializers[name])
        return self._constants[name]


@contextmanager
def naming(node: Node) -> Iterator[None]:
    """Put the node's title before the cause of a refusal."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{node.title}: {error.cause}", error.remedy) from error


def _for_one_sample(operand: Tensor, ranks: set[int], batch: int) -> Tensor:
    """An exporter may repeat a constant for each sample of the batch that it was shown, as for `ones_like`."""
    if not isinstance(operand, np.ndarray) or operand.ndim not in ranks or operand.shape[:1] != (batch,):
        return operand
    first: Array = operand[:1]
    return first if (operand == first).all() else operand
