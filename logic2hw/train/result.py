"""What a trainer returns."""

from dataclasses import dataclass, field
from typing import Any

from logic2hw.circuit import Circuit
from logic2hw.common.notebook import Summarised
from logic2hw.common.wording import counted, named_columns, numbered_names
from logic2hw.summary import UNITS
from logic2hw.train.batches import Augmentation

_SAT = {"found": "found a grid with zero error", "none": "proved that this size has no grid with zero error"}


@dataclass(frozen=True)
class Chart:
    """Curves over the same steps."""

    title: str
    unit: str  # of a step
    is_loss: bool = False
    steps: list[int] = field(default_factory=list)
    curves: dict[str, list[float]] = field(default_factory=dict)

    def add(self, step: int, values: dict[str, float]) -> None:
        self.steps.append(step)
        for name, value in values.items():
            self.curves.setdefault(name, []).append(float(value))


@dataclass(frozen=True)
class Trained(Summarised):
    circuit: Circuit
    facts: dict[str, Any]  # as `train --json` prints them
    charts: list[Chart]

    def summary(self) -> dict[str, str]:
        facts = self.facts
        kind, rows = facts["kind"], "held-out" if facts["held_out"] else "training"
        shape = "-".join(map(str, [facts["inputs"], *facts["layers"]]))
        if kind == "hex":
            shape = f"{facts['grid_rows']} rows, {facts['columns']} columns, ramp {facts['ramp']}"
        lines = {"net": f"{kind}, {shape}: {counted(facts['source_gates'], UNITS[kind])}"}
        if facts.get("pins", 2) > 2:
            lines["net"] = f"luts, {shape}: {counted(facts['source_gates'], 'LUT')} of {facts['pins']} pins"
        if "fit" in facts:
            lines["fits"] = "{size:,} of {limit:,} {unit}".format(**facts["fit"])
        if facts.get("warp") or facts.get("noise"):
            lines["augmentation"] = str(Augmentation(facts["warp"], facts["noise"]))
        if "label_columns" in facts:
            lines["target"] = named_columns(facts["label_columns"])
        if "class_names" in facts:
            lines["classes"] = numbered_names(facts["class_names"])
        work = [
            counted(facts[f"{noun}s"], noun)
            for noun in ("step", "generation", "epoch", "attempt")
            if f"{noun}s" in facts
        ]
        lines["took"] = ", ".join([*work, f"{facts['seconds']:.2f} s"])
        if "sat" in facts:
            lines["SAT"] = _SAT.get(facts["sat"], "did not decide")
        if "fewest_rows_proved" in facts:
            proved = facts["fewest_rows_proved"]
            lines["fewer rows"] = "proved to have no such grid" if proved else "not all decided; raise --conflicts"
        if "error" in facts:
            lines["summed error"] = f"{facts['error']:g}"
        lines["accuracy"] = f"{facts['accuracy']:.2%} ({facts['correct']:,} of {facts['rows']:,} {rows} rows)"
        if facts["held_out"]:
            lines["on training rows"] = f"{facts['train_accuracy']:.2%} of {facts['train_rows']:,}"
        if "accuracy_before" in facts:
            lines["before fine-tuning"] = f"{facts['accuracy_before']:.2%}"
        if "agreement" in facts:
            lines["float net"] = f"{facts['float_accuracy']:.2%}; the hardened net agrees on {facts['agreement']:.2%}"
        if "learned" in facts:
            lines["result"] = "learned" if facts["learned"] else "not learned: try a larger net, or train for longer"
        return lines
