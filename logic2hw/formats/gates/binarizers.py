"""The binarizers of torchlogix and DWN as encoders.

Both compare each value of a sample with a last axis of thresholds, its levels. DWN leaves that axis last. torchlogix
merges it into the axis `feature_dim`, so that the order of the bits depends on that and on the sample's shape.
"""

import math
from dataclasses import dataclass, field

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.common.validation import require, require_at_most, whole
from logic2hw.formats.choices import Question
from logic2hw.formats.hints import Hints
from logic2hw.networks import Legend, Thermometer
from logic2hw.networks.limits import MAX_INPUTS

LAST_AXIS = -2  # as `feature_dim` counts it: on a batch that has the axis of levels at its end

_EXACT_IN_FLOAT64 = 2**53
_GIVE_SHAPE = "--sample-shape, such as 3,32,32"
_AXIS_CAUSE = "it does not store the axis into which its binarizer merges the levels"
_AXIS = Question(_AXIS_CAUSE, "give torchlogix's --feature-dim, which is -2 by default and 1 in its CIFAR-10 models")
_AXIS_AND_SHAPE = Question(_AXIS_CAUSE, f"{_AXIS.other_remedy}, and {_GIVE_SHAPE}")

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Bits:
    """What the first gates of a network read."""

    shape: Shape
    encoder: Thermometer | None = None
    legend: Legend = field(default_factory=Legend)

    @classmethod
    def unencoded(cls, shape: Shape) -> "Bits":
        return cls(shape, legend=Legend(shape if len(shape) > 1 else ()))


@dataclass(frozen=True, eq=False)
class Binarizer:
    thresholds: Array  # (..., levels)
    feature_dim: int | None  # None where it is not known
    by_channel: bool = True  # whether a table of thresholds has a row for each channel of an image, as in torchlogix

    @property
    def levels(self) -> int:
        return int(self.thresholds.shape[-1])

    def before_convolution(self, shape: Shape, hints: Hints) -> Bits:
        """The encoder whose bits have `shape`."""
        options = {}
        for axis in range(len(shape)) if self.feature_dim is None else [self._axis(len(shape))]:
            if shape[axis] % self.levels == 0:
                sample = (*shape[:axis], shape[axis] // self.levels, *shape[axis + 1 :])
                options[_merged_into(axis)] = (sample, axis)
        require(options, f"{self.levels} levels a value do not make inputs of shape {list(shape)}")
        if self.levels == 1:
            return self._bits(shape, 0)
        return self._bits(*hints.choices.settle(_AXIS, options))

    def before_dense(self, bits: int, sample: Shape | None, hints: Hints) -> Bits:
        """The encoder that gives `bits` bits, in a row."""
        require_at_most(bits, MAX_INPUTS, "inputs")
        count = self.thresholds.size
        require(count and bits % count == 0, f"{count} thresholds do not make {bits} inputs")
        own = self.thresholds.shape[:-1] or (1,)
        if count == bits:  # The sample may still have more axes, of size 1, which `feature_dim` counts.
            extends = sample is not None and sample[-len(own) :] == own and math.prod(sample) == math.prod(own)
            return self.on_samples(sample if sample and extends else own, hints)
        if sample is None or (len(sample) == 1 and count > self.levels):  # Those thresholds rule out a flat sample.
            return self._on_unknown_shape(bits // self.levels, hints)
        cause = f"samples of shape {list(sample)}, at {self.levels} levels a value, do not make its {bits} inputs"
        require(math.prod(sample) * self.levels == bits, cause, "Give the shape that the model itself takes.")
        return self.on_samples(sample, hints)

    def on_samples(self, sample: Shape, hints: Hints, flattened: bool = True) -> Bits:
        """The encoder for samples of a known shape. Axes that give the same bits need not be told apart."""
        if self.feature_dim is not None:
            return self._bits(sample, self._axis(len(sample)))
        axes = range(len(sample))
        distinct = [axis for axis in axes if not flattened or axis == 0 or sample[axis] > 1]
        options = {_merged_into(axis): axis for axis in (distinct if self.levels > 1 else [0])}
        return self._bits(sample, hints.choices.settle(_AXIS, options))

    def _on_unknown_shape(self, features: int, hints: Hints) -> Bits:
        """Where the order of the bits does not depend on the shape, any shape will do."""
        table = self.thresholds
        if self.levels > 1 and self.feature_dim is None:
            raise _AXIS_AND_SHAPE.refusal()
        side_by_side = self.levels == 1 or self.feature_dim == LAST_AXIS
        sample: Shape
        is_table = table.size > self.levels
        if is_table and table.ndim == 2 and self.by_channel and (side_by_side or self.feature_dim == 1):
            statement = f"samples are images, and its {len(table)} rows of thresholds are one for each channel"
            sample = hints.choices.assume(statement, (len(table), 1, features // len(table)))
        elif side_by_side:
            sample = (features // math.prod(table.shape[:-1]), *table.shape[:-1])
        else:
            cause = f"its binarizer merges levels into axis {self.feature_dim} of samples whose shape is not stored"
            raise Question(cause, f"give {_GIVE_SHAPE} (sample_shape= in Python)").refusal()
        bits = self._bits(sample, len(sample) - 1 if side_by_side else 0)
        return Bits(bits.shape, bits.encoder)

    def _axis(self, rank: int) -> int:
        """Which axis of a sample `feature_dim` is."""
        assert self.feature_dim is not None
        axis = self.feature_dim - 1 if self.feature_dim >= 0 else self.feature_dim + rank + 1
        cause = f"a feature_dim of {self.feature_dim} is no axis of samples that have {rank}"
        require(0 <= axis < rank, cause, "Give the shape that the model itself takes.")
        return axis

    def _bits(self, sample: Shape, axis: int) -> Bits:
        require_at_most(math.prod(sample) * self.levels, MAX_INPUTS, "inputs")
        table = _as_floats(self.thresholds)
        if self.by_channel and table.ndim == 2 and len(sample) == 3:
            table = table[:, None, None]
        sides = zip(table.shape[-2::-1], sample[::-1], strict=False)
        require(
            table.ndim <= len(sample) + 1 and all(ours in (1, theirs) for ours, theirs in sides),
            f"thresholds of shape {list(self.thresholds.shape)} do not fit samples of shape {list(sample)}",
            "Give the shape that the model itself takes.",
        )
        features = np.arange(math.prod(sample)).reshape(*sample, 1)
        sources, cuts = (np.moveaxis(each, -1, axis + 1).ravel() for each in np.broadcast_arrays(features, table))
        shape = (*sample[:axis], sample[axis] * self.levels, *sample[axis + 1 :])
        encoder = Thermometer(features.size, sources, cuts, strict=True)
        return Bits(shape, encoder, Legend(sample if len(sample) > 2 else ()))


def _merged_into(axis: int) -> str:
    return f"its binarizer's feature_dim is {axis + 1}"


def _as_floats(thresholds: Array) -> Array:
    """Integers become float64, which holds them exactly, so that integer samples are compared as integers."""
    if thresholds.dtype.kind == "f":
        return thresholds
    return whole(thresholds, "the table of thresholds", 1 - _EXACT_IN_FLOAT64, _EXACT_IN_FLOAT64 - 1).astype(np.float64)
