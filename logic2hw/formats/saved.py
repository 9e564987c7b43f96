"""What a model file holds, whatever its container, and what the user adds to that."""

import re
from dataclasses import dataclass, field
from typing import Any

from logic2hw.arrays import Array
from logic2hw.errors import InputError
from logic2hw.networks.validation import EXPORT_AGAIN, require, whole


@dataclass(frozen=True)
class Hints:
    """Facts that a file may leave out. They never overrule it."""

    classes: int | None = None
    inputs: int | None = None


@dataclass(frozen=True)
class Saved:
    """Arrays by dotted name, and all else that was stored."""

    tensors: dict[str, Array]
    metadata: dict[str, Any] = field(default_factory=dict)

    def tensor(self, name: str) -> Array:
        if name not in self.tensors:
            raise InputError(f"the array {name!r} is missing", EXPORT_AGAIN)
        return self.tensors[name]

    def count(self, name: str) -> int | None:
        """A positive number that is stored as an array, if it is."""
        if name not in self.tensors:
            return None
        require(self.tensors[name].size == 1, f"{name} is not a single number")
        return int(whole(self.tensors[name].reshape(()), name, 1, 2**31 - 1))

    def listing(self) -> str:
        names = sorted(self.tensors, key=natural)
        return (
            ", ".join(map(repr, names[:6])) + (f" and {len(names) - 6} more" if len(names) > 6 else "") or "no arrays"
        )


def needed(what: str, stored: int | None, given: int | None) -> int:
    """A count from the file or else from the user. `read_model` checks that the two agree."""
    if count := stored or given:
        return count
    raise InputError(f"the file does not store the number of {what}", f"Give it with --{what} ({what}= in Python).")


def natural(name: str) -> list[tuple[str, int, str]]:
    """A sort key that puts `layers.2` before `layers.10`."""
    return [(text.lower(), len(digits), digits) for text, digits in re.findall(r"(\D*)0*(\d*)", name)]
