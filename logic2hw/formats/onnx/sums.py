"""Matrix products and convolutions of traced tensors, as integer sums of bits."""

import numpy as np

from logic2hw.arrays import Array
from logic2hw.formats.onnx.rounding import quantum, sum_error
from logic2hw.formats.onnx.tensors import integer_limits, is_integer
from logic2hw.formats.onnx.tracing import Step, Sums, Traced
from logic2hw.formats.onnx.units import Digits
from logic2hw.formats.onnx.weights import ROUNDING, factored
from logic2hw.netlist import MAX_SUM
from logic2hw.networks import ZERO
from logic2hw.networks.validation import MAX_CONNECTIONS, MAX_UNITS, require, require_at_most, require_finite


def integer_sums(title: str, digits: Digits, places: Array, weights: Array) -> Traced:
    """`Evaluator.products` of the tensor that `digits` spell. A sum is exact, and rounded once."""
    require_finite(weights, "its weights")
    width = digits.nodes.shape[1]
    require_at_most(places.size * weights.shape[1] * width, MAX_CONNECTIONS, "connections")
    require_at_most(places[..., 0].size * weights.shape[1], MAX_UNITS, "neurons")
    exact = weights.astype(float)
    bases = np.append(digits.base, 0)[places]
    steps = np.append(digits.step, 0)[places]
    step = np.take_along_axis(steps, np.abs(steps).argmax(axis=1, keepdims=True), axis=1)
    alike = (steps == 0) | np.isclose(steps, step, ROUNDING, 0)
    require(alike.all(), "its input has another scale at each position", "Scale by channel only.")
    integers, unit = factored(exact, step)
    reach = np.abs(integers).sum(axis=2, keepdims=True, dtype=float)
    require(reach.max() * 2**width < MAX_SUM, "its weights, as integers, add up to 2**53 or more", "Use fewer bits.")

    shift = exact @ bases.swapaxes(1, 2) / unit
    halves = np.round(2 * shift) / 2
    shift = np.where(np.abs(shift - halves) <= ROUNDING * reach, halves, shift)
    peaks = np.append(digits.peak, 0)[places].max(axis=1, keepdims=True)
    input_quantum = 0 if digits.is_noisy else float(quantum(np.append(digits.base, digits.step)).min())
    misfit = np.abs(exact * step - unit * integers) * (2**width - 1)
    varying = digits.step != 0
    sums = Sums(
        title=title,
        wiring=np.where(steps[..., None] == 0, ZERO, digits.nodes[places]).reshape(*places.shape[:2], -1),
        weights=(integers[..., None] << np.arange(width)).reshape(*unit.shape[:2], -1),
        shift=shift,
        unit=unit,
        per_bit=2 if varying.any() and (digits.step == -2 * digits.base)[varying].all() else 1,
        error=sum_error(weights, peaks, input_quantum, misfit),
    )
    return _traced(sums, weights.dtype)


def _traced(sums: Sums, dtype: np.dtype) -> Traced:
    live = (sums.wiring != ZERO).swapaxes(1, 2).astype(float)
    low, high = ((side(sums.weights, 0) @ live).astype(np.int64).reshape(1, -1) for side in (np.minimum, np.maximum))
    unit, shift = (np.broadcast_to(each, sums.shift.shape).reshape(1, -1) for each in (sums.unit, sums.shift))
    if dtype.kind != "f":
        lowest, highest = integer_limits(dtype)
        fits = is_integer(dtype) and (unit * (low + shift) >= lowest).all() and (unit * (high + shift) <= highest).all()
        require(fits, f"its sums can wrap around in {dtype}", "Compute in a wider type.")

    def scaled(integer: Array, unit: Array, shift: Array) -> Array:
        total = unit * (integer + shift)
        return np.asarray(total if dtype.kind == "f" else np.round(total)).astype(dtype)

    owners = np.arange(shift.size)[None]
    step = Step(scaled, (unit, shift))
    return Traced(sums, sums.shift.shape, dtype, owners, low, high, (step,), np.ones(shift.size, bool))
