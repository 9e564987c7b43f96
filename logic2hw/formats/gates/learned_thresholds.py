"""torchlogix's learned thresholds, which a file holds as the steps from one to the next.

In eval mode, releases before 0.2.2 add the steps up as they are, and later ones put them through a softplus first.
"""

import re

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.common.validation import require
from logic2hw.formats.choices import Question
from logic2hw.formats.hints import Hints

LAST_BIT = "NumPy's softplus gives the learned thresholds as PyTorch's does, though their last bit can differ"

_FIRST_WITH_SOFTPLUS = (0, 2, 2)
_USUAL_TEMPERATURES = (0.1, 0.01, 1.0)  # the defaults of the class and of the training script, and a plain softplus
_TEMPERATURE_FLOOR = 1e-6  # which torchlogix adds
_RELEASE = Question(
    "its learned thresholds depend on the release of torchlogix, which it does not store",
    "give --torchlogix-release, such as 0.2.2 (torchlogix_release= in Python)",
)
_TEMPERATURE = Question(
    "a state dict leaves out the temperature and the release on which its learned thresholds depend",
    "give --torchlogix-release, and from 0.2.2 on keep training_config.json beside the file or save the whole module",
)


def has_softplus(release: str | None) -> bool | None:
    """Whether a release such as "0.2.1" applies the softplus in eval mode, if one is named."""
    if release is None:
        return None
    match = re.fullmatch(r"v?(\d{1,4})\.(\d{1,4})\.(\d{1,4})\S*", release)
    require(match, f"there is no release {release!r} of torchlogix", "Give three numbers, such as 0.2.2.")
    assert match
    return tuple(map(int, match.groups())) >= _FIRST_WITH_SOFTPLUS


def learned_thresholds(steps: Array, temperature: float | None, softplus: bool | None, hints: Hints) -> Array:
    """`temperature` and `softplus` are None where the file does not show them."""
    if softplus is None:
        softplus = has_softplus(hints.torchlogix_release)
    plain = _running_sum(steps)
    if softplus is False or steps.shape[-1] == 1:
        return plain
    options = {} if softplus else {"its thresholds have no softplus": plain}
    for candidate in _USUAL_TEMPERATURES if temperature is None else [temperature]:
        thresholds = _running_sum(_softened(steps, candidate))
        if not any(_equal_but_for_rounding(thresholds, other) for other in options.values()):
            options[f"its thresholds have a softplus at temperature {candidate:g}"] = thresholds
    if temperature is None:
        chosen = hints.choices.compare_all(_TEMPERATURE, options)
    else:
        chosen = hints.choices.settle(_RELEASE, options)
    return hints.choices.assume(LAST_BIT, chosen) if chosen is not plain or len(options) == 1 else chosen


def _softened(steps: Array, temperature: float) -> Array:
    scale = np.float32(temperature + _TEMPERATURE_FLOOR)
    rises = scale * np.logaddexp(np.float32(0), steps[..., 1:] / scale)
    return np.concatenate([steps[..., :1], rises.astype(steps.dtype)], axis=-1)


def _running_sum(steps: Array) -> Array:
    """PyTorch adds in float64 on a CPU, and rounds each total."""
    return steps.cumsum(axis=-1, dtype=float).astype(steps.dtype)


def _equal_but_for_rounding(ours: Array, theirs: Array) -> bool:
    return bool((np.abs(ours - theirs) <= 2 * np.abs(np.spacing(ours))).all())
