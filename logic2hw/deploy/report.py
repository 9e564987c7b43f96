"""`report.json`: what a build folder holds, and the evidence for it."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from logic2hw import emit
from logic2hw.deploy.options import Options
from logic2hw.errors import InputError, about
from logic2hw.notebook import Summarised
from logic2hw.verify.crosscheck import Check

FILE = "report.json"
_GENERATOR = "logic2hw"
_OWN_KEYS = ("generator", "top", "target", "options", "files", "checks", "passed")
_LINES = {
    "raw_format": ("raw inputs", "{}"),
    "part": ("part", "{0[name]}, {0[full]:.1%} full"),
    "latency_cycles": ("latency", "{} cycles"),
    "fmax_mhz": ("clock rate", "up to {} MHz, by nextpnr"),
    "clock_mhz": ("board clock", "{} MHz"),
    "rows_per_second": ("rows a second", "up to {:,}"),
}


@dataclass(frozen=True)
class Report(Summarised):
    """Each of `facts` is also an attribute: `score_width`, `latency_cycles`, `resources` and so on."""

    top: str
    target: str
    options: Options
    facts: dict[str, Any]
    files: list[str] = field(default_factory=list)  # that builds have written in the folder
    checks: list[Check] = field(default_factory=list)  # none until the build is finished

    def __getattr__(self, name: str) -> Any:
        if name not in vars(self).get("facts", ()):
            raise AttributeError(f"this report has no {name!r}")
        return self.facts[name]

    @property
    def passed(self) -> bool:
        return bool(self.checks) and all(check.passed for check in self.checks) and "shortfall" not in self.facts

    def summary(self) -> dict[str, str]:
        """Lines for people."""
        facts = self.facts
        lines = {
            "design": f"{self.top}, for target {self.target}",
            "files": ", ".join(self.files),
            "scores": f"{self.score_width}-bit, {'signed' if self.score_signed else 'unsigned'}",
            "resources": ", ".join(
                f"{count:,} {name.replace('_', ' ')}" for name, count in facts.get("resources", {}).items()
            ),
        }
        lines |= {title: form.format(facts[key]) for key, (title, form) in _LINES.items() if facts.get(key)}
        if "fmax_mhz" in facts:
            lines["clock rate"] += " after routing" if facts.get("routed") else " after placement; --clock routes it"
        return lines | {f"check {number}": str(check) for number, check in enumerate(self.checks, 1)}

    def as_json(self) -> dict[str, Any]:
        head = {"generator": _GENERATOR, "top": self.top, "target": self.target, "options": self.options.given()}
        return (
            head
            | self.facts
            | {"files": self.files, "checks": list(map(check_json, self.checks)), "passed": self.passed}
        )

    def to_bytes(self) -> bytes:
        return (json.dumps(self.as_json(), indent=2) + "\n").encode()

    @classmethod
    def read(cls, folder: Path) -> Self:
        """The report in a build folder, without its checks: those are never taken on trust."""
        foreign = InputError(
            "is not a report that logic2hw wrote", "Move it away and build again, or use another folder."
        )
        with about(folder / FILE):
            try:
                stored = json.loads((folder / FILE).read_bytes())
                facts = {key: value for key, value in stored.items() if key not in _OWN_KEYS}
                names = [str.strip(name) for name in stored["files"]]
                report = cls(
                    emit.check_name(stored["top"]), str(stored["target"]), Options(**stored["options"]), facts, names
                )
                sizes = facts["score_width"] in range(1, 64) and facts["latency_cycles"] in range(2**16)
                valid = sizes and stored["generator"] == _GENERATOR and isinstance(facts["score_signed"], bool)
            except OSError as error:
                raise InputError(f"cannot be read ({error.strerror})", "Name a folder that `build` wrote.") from error
            except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
                raise foreign from error
            if not valid:
                raise foreign
            return report


def check_json(check: Check) -> dict[str, Any]:
    entry = {name: value for name, value in vars(check).items() if value is not None}
    if check.mismatch:
        entry["mismatch"] = vars(check.mismatch) | {"row": "".join(map(str, check.mismatch.row))}
    return entry
