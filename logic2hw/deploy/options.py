"""What a user can ask of a build. The report stores it, so that `verify` knows what was meant."""

from dataclasses import dataclass, fields

from logic2hw.common.validation import require
from logic2hw.common.wording import flag
from logic2hw.errors import InputError
from logic2hw.synth.datapath import MAX_STAGES, OUTPUT_CHOICES

_CHOICES = {"outputs": tuple(OUTPUT_CHOICES), "interface": ("parallel", "stream"), "optimize": ("size", "speed")}
_RANGES = {
    "pipeline": (0, MAX_STAGES),
    "fold": (0, 10**12),
    "clock": (1, 2000),
    "word_width": (1, 65_000),
    "max_loss": (0, 100),
    "baud": (300, 10**8),
    "flash": (1, 2**40),
    "ram": (1, 2**40),
}


@dataclass(frozen=True)
class Options:
    """docs/targets.md describes each."""

    outputs: str = "both"
    pipeline: int = 0
    fold: int | None = None  # 0 unrolls, and None does unless the design is too large for its device
    clock: float | None = None
    interface: str = "parallel"
    word_width: int | None = None
    raw_inputs: bool = False
    raw_format: str | None = None
    max_loss: float = 0
    device: str | None = None
    baud: int | None = None
    optimize: str = "size"
    flash: int | None = None
    ram: int | None = None
    synth: bool = True

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            require(
                getattr(self, name) in choices,
                f"{flag(name)} cannot be {getattr(self, name)!r}",
                f"Choose from {', '.join(choices)}.",
            )
        for name, (low, high) in _RANGES.items():
            value = getattr(self, name)
            require(
                value is None or low <= value <= high, f"{flag(name)} cannot be {value}", f"Give {low:,} to {high:,}."
            )
        is_stream = self.interface == "stream" or self.fold
        require(is_stream or not self.word_width, "--word-width is for a stream", "Add --interface stream.")
        require(
            not (self.fold and self.pipeline), "a folded design takes no --pipeline", "Leave it out, or give --clock."
        )
        require(self.raw_inputs or not self.raw_format, "--raw-format is for raw inputs", "Add --raw-inputs.")
        require(self.raw_inputs or not self.max_loss, "--max-loss is for raw inputs", "Add --raw-inputs.")

    def given(self) -> dict[str, object]:
        return {each.name: value for each in fields(self) if (value := getattr(self, each.name)) != each.default}

    def require_only(self, taken: frozenset[str], target: str) -> None:
        for name in self.given().keys() - taken - {"synth"}:
            raise InputError(
                f"the target {target} does not take {flag(name)}", "Leave it out; docs/targets.md says which do."
            )
