"""The integer linear map: a dense layer, or after a window a convolution or a sum pool."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.common.validation import require, require_indices
from logic2hw.graph.operator import Operator, Size, only, stored_bits
from logic2hw.graph.tensor import Tensor, require_exact_sums
from logic2hw.graph.unrolled import Cells, Unrolled
from logic2hw.netlist import MAX_SUM


@dataclass(frozen=True, eq=False)
class Linear(Operator):
    """The same weights at every position. The source's channels are read as `(taps, groups, inputs)`.

    Channel `g * filters + f` of the result is its bias plus the sum of `weights[g, f, t, i] * source[t, g, i]`.
    """

    name = "linear"

    weights: Array  # (groups, filters, taps, inputs) signed integers
    bias: Array  # (channels,), or (*positions, channels) where the edges differ, as with ±1 values padded by 0
    trained: bool = True  # a pool is not

    def result(self, sources: Sequence[Tensor]) -> Tensor:
        source = only(sources)
        require(self.weights.ndim == 4 and self.weights.size, "its weights are empty or of the wrong rank")
        groups, filters, taps, inputs = self.weights.shape
        require(taps * groups * inputs == source.channels, f"its weights do not fit its {source.channels} inputs")
        shape = (*source.positions, groups * filters)
        require(self.bias.shape in (shape, shape[-1:]), "it needs a bias a neuron")
        require_indices(self.weights, "its weights", -MAX_SUM, MAX_SUM)
        require_indices(self.bias, "its bias", -MAX_SUM, MAX_SUM)

        biases = self.bias.reshape(-1, groups * filters).astype(np.float64)
        positive = np.maximum(self.weights, 0)
        negative = np.minimum(self.weights, 0)
        magnitudes = source.magnitudes()
        reach = self._weighed(positive, magnitudes) - self._weighed(negative, magnitudes)
        require_exact_sums(reach + np.abs(biases).max(axis=0))
        source_low, source_high = source.channel_ranges()
        low = self._weighed(positive, source_low) + self._weighed(negative, source_high) + biases.min(axis=0)
        high = self._weighed(positive, source_high) + self._weighed(negative, source_low) + biases.max(axis=0)
        return Tensor.of(shape, low, high, taps * inputs * source.terms)

    def forward(self, sources: Sequence[Array]) -> Array:
        values = only(sources)
        groups, filters, taps, inputs = self.weights.shape
        count = math.prod(values.shape[:-1])
        by_group = values.reshape(count, taps, groups, inputs).transpose(2, 0, 1, 3)
        vectors = by_group.astype(np.float64, order="C").reshape(groups, count, taps * inputs)
        matrices = self.weights.astype(np.float64).reshape(groups, filters, taps * inputs)
        products = vectors @ matrices.transpose(0, 2, 1)  # exact, as no sum reaches 2**53
        sums: Array = products.transpose(1, 0, 2).reshape(*values.shape[:-1], groups * filters).astype(np.int64)
        sums += self.bias
        return sums

    def lower(self, cells: Cells, sources: Sequence[Unrolled]) -> Unrolled:
        source = only(sources)
        groups, filters, taps, inputs = self.weights.shape
        channels = np.arange(source.shape[-1]).reshape(taps, groups, inputs).swapaxes(0, 1)
        operands = source.take_channels(channels.reshape(groups, 1, taps * inputs))
        bias = self.bias.reshape(*self.bias.shape[:-1], groups, filters)
        sums = operands.weighted_sum(self.weights.reshape(groups, filters, taps * inputs), bias)
        return sums.reshape((*source.shape[:-1], groups * filters))

    def size(self, sources: Sequence[Tensor], result: Tensor) -> Size:
        positions = math.prod(result.positions)
        return Size(
            units=result.size,
            trained_units=result.size if self.trained else 0,
            parameters=self.weights.size + result.channels if self.trained else 0,
            stored_bits=stored_bits(self.weights, self.bias),
            multiply_adds=positions * self.weights.size,
            summed_bits=positions * int(np.bitwise_count(self.weights).sum()) * only(sources).width,
        )

    @staticmethod
    def _weighed(weights: Array, channels: Array) -> Array:
        """Apply weights to one number for each channel of the source."""
        groups, _, taps, inputs = weights.shape
        operands = channels.reshape(taps, groups, inputs).astype(np.float64)
        totals: Array = np.einsum("gfti,tgi->gf", weights, operands)
        return totals.ravel()
