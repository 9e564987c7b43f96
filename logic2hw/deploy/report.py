"""`report.json`: what a build folder holds, and the evidence for it."""

import json
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Self, get_origin

from logic2hw import emit
from logic2hw.errors import InputError, about
from logic2hw.verify.crosscheck import Check, Ports

FILE = "report.json"
_GENERATOR = "logic2hw"


@dataclass(frozen=True)
class Report:
    top: str
    target: str
    outputs: str
    score_width: int
    score_signed: bool
    latency_cycles: int
    scale: list[float]
    offset: list[float]
    resources: dict[str, int]
    files: list[str]  # that builds have written in the folder
    checks: list[Check] = field(default_factory=list)  # none until the build is finished

    @property
    def passed(self) -> bool:
        return bool(self.checks) and all(check.passed for check in self.checks)

    @property
    def ports(self) -> Ports:
        return Ports(emit.OUTPUT_CHOICES[self.outputs], self.score_width, self.score_signed)

    def as_json(self) -> dict[str, Any]:
        return {
            "generator": _GENERATOR,
            **vars(self),
            "checks": list(map(_check_json, self.checks)),
            "passed": self.passed,
        }

    def to_bytes(self) -> bytes:
        return (json.dumps(self.as_json(), indent=2) + "\n").encode()

    @classmethod
    def read(cls, folder: Path) -> Self:
        """The report in a build folder, without its checks: those are never taken on trust."""
        with about(folder / FILE):
            try:
                stored = json.loads((folder / FILE).read_bytes())
                kinds: dict[str, Any] = {each.name: get_origin(each.type) or each.type for each in fields(cls)[:-1]}
                typed = all(isinstance(stored[name], kind) for name, kind in kinds.items())
                valid = typed and stored["generator"] == _GENERATOR and stored["outputs"] in emit.OUTPUT_CHOICES
            except OSError as error:
                raise InputError(f"cannot be read ({error.strerror})", "Name a folder that `build` wrote.") from error
            except (ValueError, LookupError, TypeError, RecursionError):
                valid = False
            if not valid or not 1 <= stored["score_width"] < 64 or not all(isinstance(n, str) for n in stored["files"]):
                raise InputError(
                    "is not a report that logic2hw wrote", "Move it away and build again, or use another folder."
                )
            emit.check_name(stored["top"])
            return cls(**{name: stored[name] for name in kinds})


def _check_json(check: Check) -> dict[str, Any]:
    entry = {name: value for name, value in vars(check).items() if value is not None}
    if check.mismatch:
        entry["mismatch"] = vars(check.mismatch) | {"row": "".join(map(str, check.mismatch.row))}
    return entry
