"""Turning a traced tensor into integers that the next layer can read: the codes of its evenly spaced levels."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.common.validation import require, require_at_most
from logic2hw.formats.onnx.close_calls import CloseCalls, without_chance_zeros
from logic2hw.formats.onnx.edges import MAX_EDGES, Edges, edges_of
from logic2hw.formats.onnx.layers import Layers
from logic2hw.formats.onnx.rounding import epsilon_of
from logic2hw.formats.onnx.tracing import Integers, Origin, Traced, kinds_of, per_kind
from logic2hw.formats.onnx.weights import ROUNDING
from logic2hw.graph import ZERO
from logic2hw.graph.operators.thresholds import MAX_STEPS

_BYTE = 256
FLOAT64_ROUNDING = 2.0**-44
_SAMPLES = 17  # integers at which a straight tensor is compared with its line


@dataclass(frozen=True, eq=False)
class Codes:
    """Element i is `base[i] + step[i] * n`, where n is the value `owners[i]` of a layer.

    Where the step is 0, so is n: the owner is then `ZERO`, or a value that is always 0.
    """

    layer: int
    owners: Array
    base: Array
    step: Array
    error: Array  # by which the source's own float may miss that value

    def shifts(self, unit: Array) -> Array:
        """Return each base in this unit."""
        return _to_halves(self.base / unit, FLOAT64_ROUNDING)

    def take(self, places: Array) -> "Codes":
        return Codes(self.layer, self.owners[places], self.base[places], self.step[places], self.error[places])

    def channel_steps(self, channels: int) -> Array | None:
        """Return the step of each channel, or None if its positions differ. A constant one takes the largest."""
        steps = self.step.reshape(-1, channels)
        chosen = steps[np.abs(steps).argmax(axis=0), np.arange(channels)]
        if not ((steps == 0) | (np.abs(steps - chosen) <= ROUNDING * np.abs(chosen))).all():
            return None
        return np.where(chosen == 0, np.abs(chosen).max() or 1, chosen)

    def ranges(self, layers: Layers) -> tuple[Array, Array]:
        """Return the least and the greatest n of each element."""
        tensor = layers.tensors[self.layer]
        channels = self.owners % tensor.channels
        low, high = tensor.channel_ranges()
        return low[channels] * (self.step != 0), high[channels] * (self.step != 0)

    def traced(self, layers: Layers, origin: Origin, shape: tuple[int, ...], dtype: np.dtype) -> Traced:
        """Return the same values as a traced tensor."""
        unit = np.where(self.step != 0, self.step, np.abs(self.step).max() or 1)
        columns = (*self.ranges(layers), unit, self.shifts(unit), self.error / np.abs(unit))
        kinds = kinds_of(*columns)
        low, high, unit, shift, error = (per_kind(kinds, column) for column in columns)
        integers = Integers.exact(low, high)._replace(unit=unit, shift=shift, fixed_error=error)
        return Traced.scaled(origin, shape, dtype, self.owners, kinds, integers)


class _Grid(NamedTuple):
    """The evenly spaced levels of each kind, from the least."""

    base: Array
    step: Array


def codes_of(layers: Layers, x: Traced, close_calls: CloseCalls) -> Codes:
    """Add the thresholds that give the codes of `x`, unless its integers serve as they are."""
    if x.is_straight:
        return _as_they_are(x)
    edges = without_chance_zeros(x, edges_of(x))
    close_calls.note(layers, x, edges)
    first, last = x.ends()
    varies = first != last
    base, step = _grid(x, edges, first, last)
    # A falling channel is turned round where that costs nothing, and otherwise its codes count down.
    falls = last < first
    signs = np.where(falls & layers.is_sum(x.origin.layer), -1, 1)
    counts_down = falls & (signs > 0)
    top = np.rint((np.maximum(first, last) - base) / step)
    base = np.where(varies, base + counts_down * top * step, first)
    step = np.where(counts_down, -step, step)
    base = _on_levels(base, step * varies)

    table, misfit = _thresholds(x, edges, signs, base, step)
    rows, is_constant = _rows(layers, x, table, signs, varies)
    tensor = layers.tensors[x.origin.layer]
    is_identity = varies.all() and (signs > 0).all() and tensor.least == 0
    if is_identity and (table == np.arange(1, table.shape[1] + 1)).all() and (x.high == table.shape[1]).all():
        layer = x.origin.layer
    else:
        never = np.full((1, table.shape[1]), tensor.greatest + 1)
        title = x.quantizer or x.origin.title
        layer = layers.compared(x.origin.layer, np.concatenate([table, never]), rows, np.append(signs, 1), title)
    owners = np.where(varies[x.kinds] | is_constant[x.owners], x.owners, ZERO)
    error = misfit + _noise(x, first, last)
    return Codes(layer, owners, base[x.kinds], (step * varies)[x.kinds], error[x.kinds])


def _as_they_are(x: Traced) -> Codes:
    step, base = _as_float32(np.stack(x.line()))
    require(np.isfinite([step, base]).all(), "its input can be NaN or infinite", "Export an earlier checkpoint.")
    if not x.origin.epsilon:  # The line of the source's input runs through rounded floats.
        base = _on_levels(base, step)
    samples = np.linspace(x.low, x.high, _SAMPLES).astype(np.int64)
    misfit = np.abs(x.at(samples).astype(float) - (base + step * samples)).max(axis=0)
    carried = x.errors(samples, np.arange(len(step))).max(axis=0) * np.abs(step)
    error = misfit + carried + _noise(x, *x.ends())
    owners = np.where(((step != 0) | ((x.low == 0) & (x.high == 0)))[x.kinds], x.owners, ZERO)
    return Codes(x.origin.layer, owners, base[x.kinds], step[x.kinds], error[x.kinds])


def _as_float32(lines: Array) -> Array:
    """Rid `(2, kinds)` slopes and intercepts of what float64 division left on numbers that float32 holds."""
    narrow = lines.astype(np.float32)
    return np.where(np.abs(lines - narrow) <= FLOAT64_ROUNDING * np.abs(lines).sum(axis=0), narrow, lines)


def _on_levels(base: Array, step: Array) -> Array:
    """Move each base that only float32 rounding keeps from a whole or a half number of steps."""
    return np.where(step == 0, base, _to_halves(base / step, ROUNDING) * step)


def _to_halves(values: Array, tolerance: float) -> Array:
    halves = np.rint(2 * values) / 2
    return np.where(np.abs(values - halves) <= tolerance * np.maximum(np.abs(values), 1), halves, values)


def _noise(x: Traced, first: Array, last: Array) -> Array:
    """Return what a straight-through estimator may leave on each kind."""
    return np.asarray(x.is_noisy * epsilon_of(x.dtype) * np.maximum(np.abs(first), np.abs(last)))


def _grid(x: Traced, edges: Edges, first: Array, last: Array) -> _Grid:
    """Two values are one bit. Otherwise the kinds share their levels if they can, as after one quantizer."""
    least = np.minimum(first, last)
    most_edges = int(edges.counts(1).max())
    if most_edges <= 1:
        return _Grid(least, np.where(first == last, 1, np.abs(last - first)))
    values = np.unique(np.append(edges.before, edges.after))
    step = _step_through(values, x.dtype)
    if step and values[-1] - values[0] < step * max(_BYTE, 2 * most_edges):
        return _Grid(np.full(len(least), values[0]), np.full(len(least), step))
    steps = np.ones(len(least))
    starts = np.searchsorted(edges.kinds, np.arange(len(least) + 1))
    for kind in np.flatnonzero(first != last):
        values = np.sort(np.append(edges.after[starts[kind] : starts[kind + 1]], first[kind]))
        steps[kind] = _step_through(values, x.dtype)
        shown = ", ".join(f"{value:.4g}" for value in values[:3])
        cause = f"its input is neither bits nor evenly spaced levels ({shown}, ...)"
        require(steps[kind], cause, "Quantize each activation, after its last function, to 8 bits or fewer.")
    return _Grid(least, steps)


def _step_through(values: Array, dtype: np.dtype) -> float:
    """Return the step of the fewest evenly spaced levels that hold these rising values, or 0 if none do."""
    span = values[-1] - values[0]
    gaps = np.diff(values)
    slack = max(ROUNDING, 2 * epsilon_of(dtype)) * np.abs(values).max()
    for parts in range(1, _BYTE):
        codes = np.cumsum(np.rint(gaps / gaps.min() * parts))
        if not codes[-1] <= MAX_STEPS:
            break
        step = span / codes[-1]
        if np.abs(values[0] + step * codes - values[1:]).max() <= min(slack, step / 4):
            return float(step)
    return 0


def _thresholds(x: Traced, edges: Edges, signs: Array, base: Array, step: Array) -> tuple[Array, Array]:
    """Return each kind's thresholds on its integer times its sign, and how far its values lie off their levels."""
    kinds = edges.kinds
    levels = (np.stack([edges.before, edges.after]) - base[kinds]) / step[kinds]
    codes = np.rint(levels).astype(np.int64)
    misfit = np.zeros(len(signs))
    np.maximum.at(misfit, kinds, np.abs(base[kinds] + step[kinds] * codes - [edges.before, edges.after]).max(axis=0))

    steps = int(codes.max(initial=1))
    require_at_most(len(signs) * steps, 2 * MAX_EDGES, "thresholds")
    always = np.where(signs > 0, x.low, -x.high)
    never = np.where(signs > 0, x.high, -x.low) + 1
    # Column k is the least integer whose code is k or more.
    table = np.repeat(never[:, None], steps + 1, axis=1)
    table[kinds, codes.min(axis=0)] = always[kinds]
    table[kinds, codes.max(axis=0)] = np.where(signs[kinds] > 0, edges.cuts, 1 - edges.cuts)
    table = np.minimum.accumulate(table[:, ::-1], axis=1)[:, ::-1]
    return table[:, 1:], misfit


def _rows(layers: Layers, x: Traced, table: Array, signs: Array, varies: Array) -> tuple[Array, Array]:
    """Choose a row of the table for each value of the source, and say which of those rows are never reached.

    A value that no element reads takes a row of its channel. The row after the last is for channels that none reads.
    """
    tensor = layers.tensors[x.origin.layer]
    first_alike: dict[bytes, int] = {}
    keys = np.column_stack([table, signs])
    alike = np.array([first_alike.setdefault(key.tobytes(), kind) for kind, key in enumerate(keys)])
    is_read = varies[x.kinds]
    owners = x.owners[is_read]
    wanted = alike[x.kinds[is_read]]
    of_channels = np.full(tensor.channels, len(table))
    of_channels[owners % tensor.channels] = wanted
    rows = np.tile(of_channels, tensor.size // tensor.channels)
    rows[owners] = wanted
    require((rows[owners] == wanted).all(), "one value is compared with several thresholds", "Compare each with one.")
    return rows, rows == len(table)


def as_traced(layers: Layers, codes: Codes, x: Traced) -> Traced:
    """Return `x` as a line in its codes."""
    origin = Origin(codes.layer, x.quantizer or x.origin.title, epsilon_of(x.dtype))
    return codes.traced(layers, origin, x.shape, x.dtype)
