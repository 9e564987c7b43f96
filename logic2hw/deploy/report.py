"""`report.json`: what a build folder holds, and the evidence for it."""

import hashlib
import json
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from logic2hw import emit
from logic2hw.common.notebook import Summarised
from logic2hw.deploy.options import Options
from logic2hw.errors import InputError, about
from logic2hw.verify.checks import Check

FILE = "report.json"
_GENERATOR = "logic2hw"
_OWN_KEYS = (
    *("generator", "top", "target", "options", "outdated_figures"),
    *("files", "sha256", "earlier_files", "seal", "checks", "not_checked", "passed"),
)
# The facts that were measured on the files as they were built.
_FIGURES = (
    *("resources", "primitives", "part", "estimate", "layers", "bottleneck"),
    *("estimated_mhz", "fmax_mhz", "routed", "clock_mhz", "rows_per_second", "flash_command"),
)
_LINES = {
    "part": ("part", "{0[name]}, {0[full]:.1%} full"),
    "clocks_per_row": ("clocks a row", "{:,}"),
    "bottleneck": ("bottleneck", "{}"),
    "input_order": ("input order", f"not the model's: see `input_order` in {FILE}"),
    "latency_cycles": ("latency", "{} cycles"),
    "fmax_mhz": ("clock rate", "up to {} MHz, by nextpnr"),
    "clock_mhz": ("board clock", "{} MHz"),
    "rows_per_second": ("rows a second", "up to {:,}"),
}
_LISTED_FORMATS = 16
_HARD_BLOCKS = ("block_rams", "multipliers")  # which are mentioned only if there are some


@dataclass(frozen=True)
class Report(Summarised):
    """Each of `facts` is also an attribute: `score_width`, `latency_cycles`, `resources` and so on.

    A hash is None for a file of version 0.1.0, which stored none.
    """

    top: str
    target: str
    options: Options
    facts: dict[str, Any]
    outdated_figures: dict[str, Any] = field(default_factory=dict)  # of files that have changed since
    sha256: dict[str, str | None] = field(default_factory=dict)  # of each file, as this build wrote it
    earlier_files: dict[str, str | None] = field(default_factory=dict)  # the same, of what earlier builds left
    seal: str | None = None  # a hash of the options and facts, as the build found them
    checks: list[Check] = field(default_factory=list)  # none until the build is finished
    not_checked: list[str] = field(default_factory=list)

    def __getattr__(self, name: str) -> Any:
        if name not in vars(self).get("facts", ()):
            raise AttributeError(f"this report has no {name!r}")
        return self.facts[name]

    @property
    def files(self) -> list[str]:
        return sorted(self.sha256)

    @property
    def passed(self) -> bool:
        return bool(self.checks) and all(check.passed for check in self.checks) and "shortfall" not in self.facts

    def sealed(self) -> Self:
        claims = [self.top, self.target, self.options.given(), self.facts | self.outdated_figures]
        return replace(self, seal=hashlib.sha256(json.dumps(claims, sort_keys=True).encode()).hexdigest())

    def without_figures(self) -> Self:
        figures = {key: value for key, value in self.facts.items() if key in _FIGURES}
        others = {key: value for key, value in self.facts.items() if key not in _FIGURES}
        return replace(self, facts=others, outdated_figures=figures)

    def summary(self) -> dict[str, str]:
        """Return lines for people."""
        facts = self.facts
        lines = {
            "design": f"{self.top}, for target {self.target}",
            "files": ", ".join(self.files),
            "scores": f"{self.score_width}-bit, {'signed' if self.score_signed else 'unsigned'}",
        }
        if "raw_formats" in facts:
            lines["raw inputs"] = _formats_in_words(facts["raw_formats"])
        if "resources" in facts:
            is_estimate = "estimate" in facts and "part" not in facts
            lines["resources"] = ("about " if is_estimate else "") + _amounts(facts["resources"])
        for number, layer in enumerate(facts.get("layers", [])):
            area = _amounts({name: layer[name] for name in ("cells", *_HARD_BLOCKS)})
            shape = f"{layer['lanes']:,} x {layer['inputs_a_lane']:,} lanes"
            lines[f"engine {number}"] = f"{layer['name']}: {shape}, {layer['clocks']:,} clocks, about {area}"
        lines |= {title: form.format(facts[key]) for key, (title, form) in _LINES.items() if facts.get(key)}
        if "clock rate" in lines:
            lines["clock rate"] += " after routing" if facts.get("routed") else " after placement; --clock routes it"
        lines |= {f"check {number}": str(check) for number, check in enumerate(self.checks, 1)}
        return lines | {f"not checked {number}": sentence for number, sentence in enumerate(self.not_checked, 1)}

    def as_json(self) -> dict[str, Any]:
        head = {"generator": _GENERATOR, "top": self.top, "target": self.target, "options": self.options.given()}
        optional = {"outdated_figures": self.outdated_figures, "earlier_files": self.earlier_files, "seal": self.seal}
        evidence = {
            "files": self.files,
            "sha256": dict(sorted(self.sha256.items())),
            "checks": list(map(check_json, self.checks)),
            "not_checked": self.not_checked,
            "passed": self.passed,
        }
        return head | self.facts | {key: value for key, value in optional.items() if value} | evidence

    def to_bytes(self) -> bytes:
        return (json.dumps(self.as_json(), indent=2) + "\n").encode()

    @classmethod
    def read(cls, folder: Path) -> Self:
        """Return the report in a build folder, without its checks: those are never taken on trust."""
        with about(folder / FILE):
            try:
                return cls._from_json(json.loads((folder / FILE).read_bytes()))
            except OSError as error:
                raise InputError(f"cannot be read ({error.strerror})", "Name a folder that `build` wrote.") from error
            except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
                remedy = "Move it away and build again, or use another folder."
                raise InputError("is not a report that logic2hw wrote", remedy) from error

    @classmethod
    def _from_json(cls, stored: dict[str, Any]) -> Self:
        facts = {key: value for key, value in stored.items() if key not in _OWN_KEYS}
        report = cls(
            top=emit.check_name(stored["top"]),
            target=str(stored["target"]),
            options=Options(**stored["options"]),
            facts=facts | stored.get("outdated_figures", {}),
            sha256=dict.fromkeys(stored["files"]) | stored.get("sha256", {}),
            earlier_files=dict(stored.get("earlier_files", {})),
            seal=stored.get("seal"),
        )
        valid = (
            stored["generator"] == _GENERATOR
            and facts["score_width"] in range(1, 64)
            and facts["latency_cycles"] in range(2**31)
            and (not report.options.fold or facts["clocks_per_row"] in range(1, facts["latency_cycles"] - 2))
            and isinstance(facts["score_signed"], bool)
            and all(name == Path(name).name and name.isprintable() for name in report.sha256 | report.earlier_files)
        )
        if not valid:
            raise ValueError("a field is out of range")
        report.summary()  # which raises for a fact of the wrong type
        return report


def _amounts(resources: dict[str, int]) -> str:
    shown = {name: count for name, count in resources.items() if count or name not in _HARD_BLOCKS}
    return ", ".join(f"{count:,} {name.replace('_', ' ').replace(' rams', ' RAMs')}" for name, count in shown.items())


def _formats_in_words(formats: list[str]) -> str:
    counts = Counter(map(str.strip, formats))
    if len(counts) == 1:
        return formats[0]
    if len(formats) <= _LISTED_FORMATS:
        return ",".join(formats)
    return ", ".join(f"{count:,} x {form}" for form, count in counts.items()) + f"; {FILE} has their order"


def check_json(check: Check) -> dict[str, Any]:
    entry = {name: value for name, value in vars(check).items() if value is not None and name != "undecided"}
    if check.mismatch:
        entry["mismatch"] = vars(check.mismatch) | {"row": "".join(map(str, check.mismatch.row))}
    return entry
