"""What a pruned net is fitted to: the parent's class probabilities, on the given rows and on variations of them."""

import math

import numpy as np

from logic2hw.circuit import Circuit
from logic2hw.common.arrays import Array

_LABEL_SHARE = 0.1  # of a labelled row's target
_SOFT = 0.8  # the mean probability of the parent's own class in the targets, at most
_SURE = 0.92  # the mean probability of the parent's own class, where no labels calibrate it
_CALIBRATED = 2048  # rows, in that case
_DOUBT = 0.02  # in an answer that has no margin
_MIX = 0.2  # the share of splices that join rows of any two classes
_SHIFT = 0.6  # the share that are moved
_NOISE = 0.02  # the share of their bits that are flipped


def softmax(logits: Array) -> Array:
    """Along the first axis."""
    powers = np.exp(logits - logits.max(axis=0))
    return np.asarray(powers / powers.sum(axis=0))


def varied(circuit: Circuit, bits: Array, rows: int, random: np.random.Generator) -> Array:
    """`rows` rows: the given ones, then splices of two of a class, moved by a pixel if they may be images."""
    bits, inputs = bits[:rows], bits.shape[1]
    labels = circuit.predict(bits, encoded=True)
    order = np.argsort(labels, kind="stable")
    made, shape = [bits], circuit.network.legend.shape or (math.isqrt(inputs),) * 2
    width = shape[-1] if len(shape) > 1 and math.prod(shape) == inputs and min(shape[-2:]) >= 8 else 0
    for _ in range(-(-rows // len(bits)) - 1):
        partners = np.empty_like(order)
        partners[order] = np.lexsort((random.random(len(bits)), labels))
        partners = np.where(random.random(len(bits)) < _MIX, random.permutation(len(bits)), partners)
        place = np.arange(inputs) % width / width if width and random.random() < 0.5 else np.arange(inputs) / inputs
        spliced = np.where(place < random.random((len(bits), 1)), bits, bits[partners])
        for part in np.array_split(random.permutation(len(bits)), 8 if width else 1):
            if width and random.random() < _SHIFT:
                spliced[part] = np.roll(spliced[part], int(random.integers(-1, 2, 2) @ [width, 1]), axis=1)
        made.append(spliced ^ (random.random(bits.shape, np.float32) < _NOISE))
    return np.concatenate(made)[:rows]


def has_margins(circuit: Circuit) -> bool:
    """Whether its scores say how far each class is from winning."""
    return circuit.network.outputs > 1 and not circuit.scores_are_bits


def chances(circuit: Circuit, bits: Array, labels: Array | None, wanted: int | None, soft: bool = False) -> Array:
    """`(classes, rows)` probabilities, or of no and yes for a `wanted` class. The first rows have `labels`."""
    scores = circuit.scores(bits, encoded=True)
    if not has_margins(circuit):
        yes = np.where(circuit.network.readout.labels(scores) == wanted, 1 - _DOUBT, _DOUBT)
        return np.array([1 - yes, yes])
    outputs = np.ascontiguousarray(circuit.real_outputs(scores).T)
    sharpness = _sharpness(outputs[:, : _CALIBRATED if labels is None else len(labels)], labels, soft)
    if wanted is not None:
        outputs = np.array([np.delete(outputs, wanted, axis=0).max(axis=0), outputs[wanted]])
    return softmax(sharpness * outputs)


def targets(circuit: Circuit, bits: Array, labels: Array | None, wanted: int | None) -> Array:
    """Softened `chances`, which say more of each row, moved towards the labels."""
    each = chances(circuit, bits, labels, wanted, soft=True)
    if labels is not None:
        truth = np.arange(len(each))[:, None] == (labels if wanted is None else labels == wanted)
        each[:, : len(labels)] += _LABEL_SHARE * (truth - each[:, : len(labels)])
    return each.astype(np.float32)


def _sharpness(outputs: Array, labels: Array | None, soft: bool) -> float:
    """The factor on the outputs at which the parent is as sure as it is right, or if `soft`, less so."""
    accuracy = _SURE if labels is None else np.clip((outputs.argmax(axis=0) == labels).mean(), 0.6, 0.98)
    accuracy = min(_SOFT, 0.95 * accuracy) if soft else accuracy
    factors = np.geomspace(0.1, 100, 120) / (outputs.std(axis=0).mean() or 1)
    return float(min(factors, key=lambda factor: abs(softmax(factor * outputs).max(axis=0).mean() - accuracy)))
