"""The last step of a gate net whose file does not hold its GroupSum."""

from dataclasses import replace

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.formats.choices import Question
from logic2hw.formats.comparison import reference_scores
from logic2hw.formats.expectation import Expectation
from logic2hw.formats.gates.stack import GateStack
from logic2hw.formats.hints import Hints, needed
from logic2hw.networks import Network
from logic2hw.networks.limits import MAX_OUTPUTS
from logic2hw.networks.samples import Samples

_CLASSES = Question("the file does not store the number of classes", "give --classes (classes= in Python)")
_OTHER_COUNTS = 3  # of classes, that are tried where many rows show no higher class
_FITTED_ROWS = 64
_DIGITS = 4  # after the point, of a beta that is fitted to float32 outputs


def unstored_group_sum(stack: GateStack, hints: Hints, classes: int | None = None, tau: float | None = None) -> Network:
    """Count the votes for each class. The source's outputs, if some are known, show its tau and beta."""
    classes = classes or hints.classes or _classes_shown(stack.size, hints)
    network = stack.group_sum(classes, tau or 1)
    for expect in hints.choices.evidence:
        if scaling := _fitted_scaling(network, expect.head(_FITTED_ROWS)):
            return stack.group_sum(classes, tau or scaling[0], scaling[1])
    unknown = "beta is 0" if tau else "tau is 1 and beta is 0"
    return replace(network, provenance=network.provenance.assuming(f"{unknown}, which cannot change a class"))


def _classes_shown(votes: int, hints: Hints) -> int:
    expect = hints.expect
    if expect is None:
        return needed("classes", None, None)
    if expect.outputs is not None:
        return int(expect.outputs.shape[1])
    seen = max(2, int(expect.classes.max()) + 1)
    counts = [count for count in range(seen, min(votes, MAX_OUTPUTS) + 1) if votes % count == 0] or [seen]
    options = [(f"there are {count} classes", count) for count in counts]
    if expect.is_telling:
        return hints.choices.assume(*options[0], lambda: dict(options[1 : 1 + _OTHER_COUNTS]))
    return hints.choices.settle(_CLASSES, dict(options))


def _fitted_scaling(network: Network, expect: Expectation) -> tuple[float, float] | None:
    """The positive tau, and the beta, for which the outputs are `(count + beta) / tau`, if there are such."""
    if expect.outputs is None or expect.outputs.shape[1] != network.outputs:
        return None
    counts = reference_scores(network, Samples(network, expect.x)).ravel()
    outputs: Array = expect.outputs.astype(float).ravel()
    if len(np.unique(counts)) < 2 or not np.isfinite(outputs).all():
        return None
    slope, intercept = np.polyfit(counts, outputs, 1)
    if slope <= 0 or np.abs(slope * counts + intercept - outputs).max() > slope / 100:
        return None
    return float(f"{1 / slope:.6g}"), round(float(intercept / slope), _DIGITS)
