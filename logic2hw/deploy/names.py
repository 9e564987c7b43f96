"""The part that each file plays in a build folder, by its name."""

import re

MODEL = "model.l2hw"
COUNTEREXAMPLE = "counterexample.npy"


def is_of_design(name: str, top: str) -> bool:
    return bool(re.fullmatch(rf"lib{top}\.a|{top}(_tb|_vectors|_board|_stream)?\..+", name))


def is_product(name: str) -> bool:
    """Return whether tools made the file from the sources."""
    return name.endswith((".bin", ".bit", ".fs", ".a", ".wasm"))


def is_log(name: str) -> bool:
    return name.endswith(".log")


def is_disposable(name: str) -> bool:
    """Return whether a build is whole without the file."""
    return name == COUNTEREXAMPLE or is_log(name) or name.endswith(".hints")


def is_for_editing(name: str) -> bool:
    """Return whether a change to the file is the user's own work, and not damage to generated code."""
    return name == MODEL or name.endswith(("_tb.v", "_vectors.hex"))
