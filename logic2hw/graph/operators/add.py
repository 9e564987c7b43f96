"""Adding branches, as a residual connection does."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.common.validation import require, require_indices
from logic2hw.graph.operator import Operator, Size, stored_bits
from logic2hw.graph.tensor import Tensor, require_exact_sums
from logic2hw.graph.unrolled import Cells, Unrolled, added
from logic2hw.netlist import MAX_SUM


@dataclass(frozen=True, eq=False)
class Add(Operator):
    """Each value is the bias plus the sum of `factors[s] * source s`. With one source, it scales each channel."""

    name = "add"

    factors: Array  # (sources, channels), or (sources, 1) for all channels
    bias: Array  # (channels,) or (1,)

    def result(self, sources: Sequence[Tensor]) -> Tensor:
        shapes = [list(source.shape) for source in sources]
        require(len({source.shape for source in sources}) == 1, f"it cannot add the shapes {shapes}")
        channels = sources[0].channels
        require(self.factors.shape in ((len(sources), 1), (len(sources), channels)), "it needs a factor a source")
        require(self.bias.shape in ((1,), (channels,)), "it needs one bias, or one a channel")
        require_indices(self.factors, "its factors", -MAX_SUM, MAX_SUM)
        require_indices(self.bias, "its bias", -MAX_SUM, MAX_SUM)

        reach = np.abs(self.bias, dtype=np.float64)
        low = high = self.bias.astype(np.float64)
        for factor, source in zip(self.factors.astype(np.float64), sources, strict=True):
            reach = reach + np.abs(factor) * source.magnitudes()
            low = low + np.minimum(factor * source.low, factor * source.high)
            high = high + np.maximum(factor * source.low, factor * source.high)
        require_exact_sums(reach)
        return Tensor.of(sources[0].shape, low, high, sum(source.terms for source in sources))

    def forward(self, sources: Sequence[Array]) -> Array:
        total = self.bias.astype(np.int64)
        for factor, values in zip(self.factors, sources, strict=True):
            total = total + factor * values.astype(np.int64)
        return total

    def lower(self, cells: Cells, sources: Sequence[Unrolled]) -> Unrolled:
        scaled = [
            Unrolled(source.signals, source.weights * factor[:, None], source.constants * factor)
            for factor, source in zip(self.factors, sources, strict=True)
        ]
        total = added(scaled)
        return Unrolled(total.signals, total.weights, total.constants + self.bias)

    def size(self, sources: Sequence[Tensor], result: Tensor) -> Size:
        return Size(
            stored_bits=stored_bits(self.factors, self.bias),
            multiply_adds=result.size * len(sources),
            summed_bits=result.size * sum(source.width for source in sources),
        )
