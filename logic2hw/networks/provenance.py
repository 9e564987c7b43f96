"""How far the reading of a model's source can be trusted."""

from dataclasses import dataclass, replace
from typing import Self


@dataclass(frozen=True)
class Provenance:
    """Both fields hold phrases for the user. A network that was trained here has neither."""

    confirmed_by: tuple[str, ...] = ()  # such as "the classes of 82 rows in rows.npz"
    assumed: tuple[str, ...] = ()  # what the source does not state, such as "sums are exact"

    def confirmed(self, evidence: str) -> Self:
        """This record, with one more comparison that the reading has passed."""
        return replace(self, confirmed_by=tuple(dict.fromkeys([*self.confirmed_by, evidence])))

    def assuming(self, *assumptions: str) -> Self:
        """This record, with more that was taken on trust."""
        return replace(self, assumed=tuple(dict.fromkeys([*self.assumed, *assumptions])))
