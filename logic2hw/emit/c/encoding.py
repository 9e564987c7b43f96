"""An encoder as the C code takes it."""

from typing import NamedTuple

from logic2hw.common.arrays import Array


class Derived(NamedTuple):
    """The plain columns that are made from a table's categories and gaps."""

    sources: Array  # the feature of each column
    roles: Array  # -2 for the feature's own number, and otherwise the category at which the column is 1
    when_missing: Array  # float32
    notes: list[str]  # for the header


class Cuts(NamedTuple):
    """Each number counts the entries of a row of `edges` that its feature reaches, and then becomes bits."""

    features: int
    expects: str
    sources: Array  # the feature of each number
    rows: Array  # of `edges`, for each number
    edges: Array  # float32, rising along each row
    width: int  # the bits of a number
    one_hot_from: int | None = None  # the count that lights its first bit, unless the bits are binary digits
    derived: Derived | None = None  # columns that `sources` counts in place of the features
