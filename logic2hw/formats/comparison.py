"""Comparing a reading of a model with the answers of its source."""

from dataclasses import dataclass

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.common.validation import require
from logic2hw.common.wording import counted
from logic2hw.errors import InputError, about
from logic2hw.formats.expectation import Expectation
from logic2hw.networks import Network
from logic2hw.networks.samples import Samples

_MOST_EXCUSED = 1 / 2  # of the rows, by a tie or by rounding
_SELDOM = 1 / 20  # of the rows. In a large net of several bits, all have a close call, and few are changed by it.
_ROUNDINGS = 8  # by which the source's floats may be off, in units of their last place
_FLOAT32_TOLERANCE = 1e-4  # a long float sum is off by many of those


@dataclass(frozen=True)
class Comparison:
    """On which of the expected rows a reading differs from its source."""

    wrong: Array  # (rows,) booleans
    tied: Array  # the same, for rows on which the two chose different classes among equal outputs
    rounded: Array  # and for rows that differ where the source's float rounding decides a comparison

    @property
    def agrees(self) -> bool:
        """A reading that needs an excuse on too many rows would fit any answers, and so does not count."""
        return bool(not self.wrong.any() and self.differing.mean() <= _MOST_EXCUSED)

    @property
    def differing(self) -> Array:
        return np.asarray(self.wrong | self.tied | self.rounded)

    @property
    def differences(self) -> int:
        return int(self.differing.sum())


def evidence_in_words(expect: Expectation, comparison: Comparison) -> str:
    answers = "classes" if expect.outputs is None else "outputs"
    rounded = int(comparison.rounded.sum())
    exception = f", but for {rounded:,} that its float rounding decides" if rounded else ""
    return f"the {answers} of {counted(len(expect.x), 'row')} from {expect.name}{exception}"


def disagreement(comparison: Comparison, expect: Expectation, readings: int) -> InputError:
    """The refusal of the closest of so many readings."""
    first = int((comparison.wrong if comparison.wrong.any() else comparison.differing).argmax())
    subject = "as read here, it" if readings == 1 else f"the closest of {readings:,} ways to read it"
    cause = (
        f"{subject} differs from {expect.name} on {comparison.differences:,} of "
        f"{counted(len(expect.x), 'row')}, first on row {first}"
    )
    if (comparison.rounded == comparison.differing).all():
        remedy = "Too many rows have such a sum for the rest to confirm it. Read its ONNX file without --expect."
        return InputError(f"{cause}, where its float rounding decides a comparison", remedy)
    return InputError(cause, expect.remedy)


def compare(network: Network, expect: Expectation) -> Comparison:
    with about(expect.name):
        samples = Samples(network, expect.x)
        scores = reference_scores(network, samples)
        real = scores * np.array(network.readout.scale) + np.array(network.readout.offset)
        wrong = np.zeros(len(scores), bool)
        tied = np.zeros(len(scores), bool)
        if expect.outputs is not None:
            wrong |= _wrong_outputs(network, real, expect.outputs)
        if expect.y is not None:
            other_class = network.readout.labels(scores) != expect.y
            tied = other_class & _is_among_highest(real, expect.y)
            wrong |= other_class & ~tied
    if not (wrong | tied).any():
        return Comparison(wrong, tied, np.zeros_like(wrong))
    close = has_close_call(network, samples)
    rounded = close & (wrong | tied)
    if close.mean() > _MOST_EXCUSED and rounded.mean() > _SELDOM:  # The other rows are too few to confirm anything.
        return Comparison(wrong, tied, rounded)
    return Comparison(wrong & ~rounded, tied & ~rounded, rounded)


def has_close_call(network: Network, samples: Samples) -> Array:
    """For each row, whether the source's float rounding decides a comparison."""
    if network.close_calls is None:
        return np.zeros(len(samples), bool)
    return reference_scores(Network(graph=network.close_calls), samples)[:, 0] > 0


def reference_scores(network: Network, samples: Samples) -> Array:
    """The int64 scores of the plain software model, in bounded memory."""
    scores = np.empty((len(samples), network.outputs), np.int64)
    for span in samples.spans(network.forward_rows):
        scores[span] = network.forward(samples.bits(span))
    return scores


def _is_among_highest(real: Array, classes: Array) -> Array:
    """Float rounding in the source may break a tie either way."""
    outputs = real.shape[1]
    exists = (outputs > 1) & (classes >= 0) & (classes < outputs)
    chosen = real[np.arange(len(real)), classes.clip(0, outputs - 1)]
    return np.asarray(exists & np.isclose(chosen, real.max(axis=1), rtol=1e-6, atol=0))


def _wrong_outputs(network: Network, real: Array, outputs: Array) -> Array:
    """The source may end in a softmax or a sigmoid, which leaves the class as it is and is no part of the circuit."""
    cause = f"'outputs' has {counted(outputs.shape[1], 'value')} a row, but the model has {network.outputs}"
    require(outputs.shape == real.shape, cause, "Give the model's own outputs, or its classes as 'y'.")
    precision = _FLOAT32_TOLERANCE
    if outputs.dtype.kind == "f":
        precision = max(precision, _ROUNDINGS * float(np.finfo(outputs.dtype).eps))
    steps = np.abs(network.readout.scale)
    slack = np.minimum(precision * np.abs(real).max(), np.where(steps > 0, steps / 4, np.inf))
    slack = np.maximum(slack, precision / _ROUNDINGS**2 * np.abs(real))
    log_softmax = real - np.logaddexp.reduce(real, axis=1, keepdims=True)
    endings = [
        (real, slack),
        (log_softmax, 2 * slack.max()),
        (np.exp(log_softmax), precision),
        (np.exp(-np.logaddexp(0, -real)), precision),
    ]
    if network.outputs == 1:
        del endings[1:3]  # a softmax of one value is constant
    wrong = [(np.abs(outputs - values) > tolerance).any(axis=1) for values, tolerance in endings]
    return np.asarray(min(wrong, key=np.count_nonzero))
