"""What the user tells a reader, beside the model itself."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from logic2hw.errors import InputError
from logic2hw.formats.choices import Choices
from logic2hw.formats.expectation import Expectation
from logic2hw.networks.number_formats import FixedPoint

_MAX_AXES = 8


@dataclass(frozen=True)
class Hints:
    """Facts that a file may leave out. They never overrule it."""

    classes: int | None = None
    inputs: int | None = None
    gate_form: str | None = None
    sample_shape: tuple[int, ...] | None = None
    feature_dim: int | None = None  # the axis of a batch into which torchlogix's binarizer merges its levels
    torchlogix_release: str | None = None
    input_format: FixedPoint | None = None  # the values that a graph with no input quantizer takes
    exact_arithmetic: bool = False  # whether exact sums may stand in where float rounding decides a comparison
    round_weights: int | None = None  # to which the float weights of a graph are rounded
    expect: Expectation | None = None
    choices: Choices = field(default_factory=Choices)  # which decides what all of those leave open

    @property
    def known_shape(self) -> tuple[int, ...] | None:
        """The shape of a sample, as it was given or as the expected rows have it."""
        return self.sample_shape or (self.expect.sample_shape if self.expect else None)

    def input_count(self, stored: int | None) -> int:
        """The input bits of a model without an encoder."""
        shape = self.known_shape
        return needed("inputs", stored, self.inputs or (math.prod(shape) if shape else None))


def parse_shape(shape: str | Iterable[int]) -> tuple[int, ...]:
    """Take sizes, or text such as `3,32,32` or `3x32x32`."""
    text = shape if isinstance(shape, str) else ",".join(map(str, np.atleast_1d(np.array(shape, object))))
    sizes = re.split(r"\s*[,x]\s*", text.strip("()[], "))
    if len(sizes) > _MAX_AXES or not all(re.fullmatch(r"[1-9][0-9]{0,9}", size) for size in sizes):
        raise InputError(f"{text!r} is no shape of a sample", "Give its sizes without the batch, as in 3,32,32.")
    return tuple(map(int, sizes))


def needed(what: str, stored: int | None, given: int | None) -> int:
    """A count from the file or else from the user. `read_model` checks that the two agree."""
    if count := stored or given:
        return count
    raise InputError(f"the file does not store the number of {what}", f"Give it with --{what} ({what}= in Python).")
