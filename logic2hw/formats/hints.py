"""What the user tells a reader, beside the model itself."""

from dataclasses import dataclass

from logic2hw.errors import InputError
from logic2hw.formats.expectation import Expectation
from logic2hw.networks.number_formats import FixedPoint


@dataclass(frozen=True)
class Hints:
    """Facts that a file may leave out. They never overrule it."""

    classes: int | None = None
    inputs: int | None = None
    gate_form: str | None = None
    input_format: FixedPoint | None = None  # the values that a graph with no input quantizer takes
    exact_arithmetic: bool = False  # whether exact sums may stand in where float rounding decides a comparison
    expect: Expectation | None = None


def needed(what: str, stored: int | None, given: int | None) -> int:
    """A count from the file or else from the user. `read_model` checks that the two agree."""
    if count := stored or given:
        return count
    raise InputError(f"the file does not store the number of {what}", f"Give it with --{what} ({what}= in Python).")
