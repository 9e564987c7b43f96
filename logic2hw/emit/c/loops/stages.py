"""Which layers share a loop, and which of their results are kept in memory."""

from dataclasses import dataclass, field

from logic2hw.graph import Add, Graph, Linear, Luts, Maximum, Reshape, Thresholds, Votes, Window

ELEMENTWISE = (Add, Thresholds)


@dataclass
class Stage:
    """Layers of one shape that are computed together, a value at a time. All but the first are `ELEMENTWISE`."""

    layers: list[int]
    operands: set[int] = field(default_factory=set)  # stored layers that are read in any order
    aligned: set[int] = field(default_factory=set)  # stored layers that are read only at the value being computed

    @property
    def reads(self) -> set[int]:
        return self.operands | self.aligned


def stages_of(graph: Graph) -> list[Stage]:
    """Return the stages in order. A reshape, and a window that its readers look through, are in none."""
    stages: list[Stage] = []
    stage_of = {0: -1}
    for index in _computed_layers(graph):
        layer = graph.layers[index]
        stored = [stored_layer(graph, source) for source in read_layers(graph, index)]
        latest = max(stage_of[each] for each in stored)
        is_elementwise = isinstance(layer.operator, ELEMENTWISE)
        behind_reshapes = [each for each, source in zip(stored, layer.sources, strict=True) if each != source]
        is_reshaped = any(stage_of[each] == latest for each in behind_reshapes)
        if latest < 0 or is_reshaped or not is_elementwise:
            latest = len(stages)
            stages.append(Stage([]))
        stage_of[index] = latest
        stages[latest].layers.append(index)
        reads = stages[latest].aligned if is_elementwise else stages[latest].operands
        reads.update(each for each in stored if stage_of[each] != latest)
    return stages


def stored_layer(graph: Graph, index: int) -> int:
    """Return the layer whose memory holds this one's values."""
    while isinstance(graph.layers[index].operator, Reshape):
        index = graph.layers[index].sources[0]
    return index


def read_layers(graph: Graph, index: int) -> tuple[int, ...]:
    """Return the layers that a layer's code reads: its sources, or what lies behind its window."""
    sources = graph.layers[index].sources
    return graph.layers[sources[0]].sources if fused_window(graph, index) else sources


def fused_window(graph: Graph, index: int) -> Window | None:
    """Return the window before a layer, if the layer can look through it, so that it need not be stored."""
    layer = graph.layers[index]
    window = graph.layers[layer.sources[0]].operator
    if not isinstance(window, Window):
        return None
    match layer.operator:
        case Linear(weights=weights):
            groups, _, taps, _ = weights.shape
            return window if groups == 1 or taps == window.taps else None
        case Maximum(taps=taps):
            return window if taps == window.taps else None
    return window if isinstance(layer.operator, Luts | Votes) else None


def _computed_layers(graph: Graph) -> list[int]:
    needed = {len(graph.layers) - 1}
    for index in range(len(graph.layers) - 1, 0, -1):
        if index in needed:
            needed.update(read_layers(graph, index))
    return [index for index in sorted(needed) if index and not isinstance(graph.layers[index].operator, Reshape)]
