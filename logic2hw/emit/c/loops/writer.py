"""Writing each stage as a C function."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass

from logic2hw.common.validation import require
from logic2hw.emit.c.loops import moves
from logic2hw.emit.c.loops.code import Code, Helpers, added
from logic2hw.emit.c.loops.gates import gates, vote_counts
from logic2hw.emit.c.loops.linear import weighted_sums
from logic2hw.emit.c.loops.operands import Operand
from logic2hw.emit.c.loops.stages import ELEMENTWISE, Stage, fused_window, read_layers, stages_of, stored_layer
from logic2hw.emit.c.loops.storage import Buffer, addresses_of, buffers_of
from logic2hw.emit.c.loops.thresholds import level
from logic2hw.graph import Add, Concat, Gather, Graph, Linear, Luts, Maximum, Thresholds, Transpose, Votes, Window

MAX_STACK_BYTES = 2**22


@dataclass(frozen=True)
class Function:
    name: str
    summary: str
    parameters: dict[str, str]  # each declaration, with what the caller passes
    code: Code


@dataclass(frozen=True)
class Loops:
    functions: list[Function]
    helpers: Helpers
    memory_bytes: int  # of the array in which all tensors lie

    @property
    def stack_bytes(self) -> int:
        """The size of all arrays, which are on the stack together if a compiler joins the functions."""
        return self.memory_bytes + sum(function.code.scratch_bytes for function in self.functions)


def loops_of(graph: Graph) -> Loops:
    """Return the code of a graph whose values all fit in 32 bits."""
    loops = _Writer(graph).loops()
    stack = loops.stack_bytes
    cause = f"its layers need {stack:,} bytes at once, and the C code takes at most {MAX_STACK_BYTES:,} of stack"
    require(stack <= MAX_STACK_BYTES, cause, "Use a smaller model, or the target onnx.")
    return loops


class _Writer:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._output = stored_layer(graph, len(graph.layers) - 1)
        self._stages = stages_of(graph) or [Stage([0], operands={0})]  # the scores may be the input itself
        self._buffers = buffers_of(graph, self._stages)
        self._addresses = addresses_of(self._stages, self._buffers)
        self._helpers = Helpers()

    def loops(self) -> Loops:
        functions = [self._function(stage) for stage in self._stages]
        ends = (start + self._buffers[index].bytes for index, start in self._addresses.items())
        return Loops(functions, self._helpers, max(ends, default=0))

    def _function(self, stage: Stage) -> Function:
        code = Code(self._helpers)
        first = stage.layers[0]
        tensor = self._graph.tensors[first]
        stored = [layer for layer in stage.layers if layer in self._addresses]
        with self._first_layer(code, first) as value:
            values = {first: code.let(f"v{first}", value)}
            for layer in stage.layers[1:]:
                values[layer] = code.let(f"v{layer}", self._elementwise(code, layer, values))
            # Stores come last, as a result may take the place of what the stage reads.
            for layer in stored:
                code.put(self._buffers[layer], moves.value_index(tensor), values[layer])
            if self._output in values:
                code.line(f"scores[{moves.value_index(tensor)}] = (int32_t){values[self._output]};")

        parameters = {f"const uint8_t *{self._buffers[each].name}": self._address(each) for each in sorted(stage.reads)}
        parameters |= {f"uint8_t *{self._buffers[each].name}": self._address(each) for each in stored}
        if self._output in values:
            parameters["int32_t *scores"] = "scores"
        operators = ", ".join(self._graph.layers[layer].operator.name for layer in stage.layers)
        return Function(f"layer{first}", f"{' x '.join(map(str, tensor.shape))}: {operators}", parameters, code)

    def _address(self, layer: int) -> str:
        return added("memory", str(self._addresses[layer])) if layer else "x"

    def _buffer(self, layer: int) -> Buffer:
        return self._buffers[stored_layer(self._graph, layer)]

    def _first_layer(self, code: Code, layer: int) -> AbstractContextManager[str]:
        """Open a stage's loops, in which `p` and `c` say which value is meant, and yield that of its first layer."""
        graph = self._graph
        operator = graph.layers[layer].operator
        if layer == 0 or isinstance(operator, ELEMENTWISE):
            return self._in_order(code, layer)
        result = graph.tensors[layer]
        sources = graph.source_tensors(layer)
        read = read_layers(graph, layer)
        buffers = [self._buffer(each) for each in read]
        operand = Operand(sources[0], buffers[0], fused_window(graph, layer), graph.tensors[read[0]].shape)
        match operator:
            case Linear():
                return weighted_sums(code, layer, operator, operand)
            case Luts():
                return gates(code, layer, operator, operand)
            case Votes():
                return vote_counts(code, layer, operator, operand)
            case Maximum():
                return moves.maxima(code, operator, operand)
            case Window():
                return moves.windows(code, Operand(result, buffers[0], operator, sources[0].shape))
            case Transpose():
                return moves.transposed(code, operator, sources[0], buffers[0])
            case Gather():
                return moves.gathered(code, layer, operator, result, buffers[0])
        assert isinstance(operator, Concat), operator.name
        return moves.joined(code, sources, buffers, result)

    @contextmanager
    def _in_order(self, code: Code, layer: int) -> Iterator[str]:
        with moves.every_value(code, self._graph.tensors[layer]) as index:
            yield self._elementwise(code, layer, {}) if layer else code.value(self._buffers[0], index)

    def _elementwise(self, code: Code, layer: int, values: dict[int, str]) -> str:
        """Return a layer's value. `values` names the variables of the layers before it in its stage."""
        operator = self._graph.layers[layer].operator
        sources = self._graph.layers[layer].sources
        index = moves.value_index(self._graph.tensors[layer])
        operands = [
            values.get(source) or code.let(f"in{layer}_{number}", code.value(self._buffer(source), index))
            for number, source in enumerate(sources)
        ]
        if isinstance(operator, Thresholds):
            return level(code, layer, operator, self._graph.tensors[sources[0]], operands[0])
        assert isinstance(operator, Add)
        factors = [code.lookup(f"factors{layer}_{number}", row, "c") for number, row in enumerate(operator.factors)]
        products = [f"{operand} * {factor}" for operand, factor in zip(operands, factors, strict=True)]
        return added(*products, code.lookup(f"bias{layer}", operator.bias, "c"))
