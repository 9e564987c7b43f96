"""A network that is a graph of layers."""

from dataclasses import dataclass, field
from typing import ClassVar

from logic2hw.arrays import Array
from logic2hw.graph import Graph
from logic2hw.netlist import Netlist
from logic2hw.networks.network import Network

_FEW_PINS = 2**21
_PINS_A_PARAMETER = 8  # a dense layer of bits has no more


@dataclass(frozen=True, eq=False, kw_only=True)
class GraphNet(Network):
    kind: ClassVar[str] = "threshold"

    graph: Graph
    inputs: int = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "inputs", self.graph.inputs)
        super().__post_init__()

    def _validate(self) -> None:
        """A graph is checked when it is made."""

    @property
    def score_bounds(self) -> tuple[Array, Array]:
        return self.graph.output.low, self.graph.output.high

    @property
    def unrolls_cheaply(self) -> bool:
        size = self.graph.size
        return self.graph.can_unroll and size.pins <= max(_FEW_PINS, _PINS_A_PARAMETER * size.parameters)

    @property
    def outputs(self) -> int:
        return self.graph.outputs

    @property
    def widths(self) -> list[int]:
        return [size.units for size in self.graph.sizes if size.units]

    @property
    def source_gates(self) -> int:
        return self.graph.size.trained_units

    @property
    def parameters(self) -> int:
        return self.graph.size.parameters

    @property
    def forward_rows(self) -> int:
        return self.graph.forward_rows

    def forward(self, bits: Array) -> Array:
        return self.graph.forward(bits)

    def lower(self) -> Netlist:
        return self.graph.lower(self.readout)
