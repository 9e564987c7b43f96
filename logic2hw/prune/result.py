"""What pruning is given, and what it returns."""

from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

from logic2hw.circuit import Circuit
from logic2hw.common.notebook import Summarised
from logic2hw.common.wording import counted
from logic2hw.prune.size import estimate
from logic2hw.train.budget import Budget
from logic2hw.verify.checks import Check


class Size(NamedTuple):
    gates: int  # after simplifying
    terms: int  # of all sums: votes, and the connections of neurons
    parameters: int
    estimated_cells: int

    @classmethod
    def of(cls, circuit: Circuit) -> "Size":
        netlist = circuit.simplified
        return cls(netlist.gates, int((netlist.weights != 0).sum()), circuit.network.parameters, estimate(netlist))


@dataclass(frozen=True)
class Trial:
    """One net on the rows that were held out. Losses are in points of accuracy, against the parent."""

    size: Size
    accuracy: float
    loss: float
    interval: tuple[float, float]  # 95%, of the loss
    precision: float | None = None  # these three are for yes or no
    recall: float | None = None
    f1: float | None = None
    fine_tuned: bool = False

    @property
    def figures(self) -> str:
        if self.f1 is None:
            return f"{self.accuracy:.2%}"
        return f"{self.accuracy:.2%}; precision {self.precision:.3f}, recall {self.recall:.3f}, F1 {self.f1:.3f}"

    def as_json(self) -> dict[str, Any]:
        return self.size._asdict() | {key: value for key, value in asdict(self).items() if key != "size"}


@dataclass(frozen=True)
class Estimate:
    """How a net that was pruned with data does on rows that were not fitted."""

    fitted_rows: int
    held_out_rows: int
    labelled: bool  # if not, accuracy is agreement with the parent
    parent: Trial
    chosen: Trial
    curve: list[Trial]  # every net that was tried
    folds: int = 0  # of a cross-validation, in which every row is both fitted and held out


@dataclass(frozen=True)
class Pruned(Summarised):
    circuit: Circuit
    source: Circuit
    label: int | None = None  # that a MiniNet answers for
    estimate: Estimate | None = None
    check: Check | None = None  # that the function is the same, where there was no data
    room: tuple[int, Budget] | None = None  # what it takes of a budget

    @property
    def _is_untouched(self) -> bool:
        """Whether the model fitted as it was, so that nothing was unrolled or tried."""
        return not (self.estimate or self.check)

    def _sizes(self, circuit: Circuit) -> dict[str, int]:
        return {"parameters": circuit.network.parameters} if self._is_untouched else Size.of(circuit)._asdict()

    def as_json(self) -> dict[str, Any]:
        result: dict[str, Any] = {"kind": self.circuit.network.kind, "class": self.label}
        result |= self._sizes(self.circuit)
        result["source"] = {"source_gates": self.source.network.source_gates} | self._sizes(self.source)
        if found := self.estimate:
            result |= found.chosen.as_json()
            result["source"] |= found.parent.as_json()
            result |= {key: getattr(found, key) for key in ("fitted_rows", "held_out_rows", "folds", "labelled")}
            result["curve"] = [trial.as_json() for trial in found.curve]
        if self.check:
            result["check"] = {key: getattr(self.check, key) for key in ("what", "method", "vectors", "passed")}
        if self.room:
            result["fit"] = {"size": self.room[0], "limit": self.room[1].limit, "unit": self.room[1].unit}
        return result

    def summary(self) -> dict[str, str]:
        room = {"fits": f"{self.room[0]:,} of {self.room[1].limit:,} {self.room[1].unit}"} if self.room else {}
        if self._is_untouched:
            return room | {"note": "its loops fit, so this is the model as it was"}
        facts, lines = self.as_json(), {}
        if self.label is not None:
            lines["answers"] = f"yes or no for class {self.source.class_name(self.label)}"
        source = facts["source"]
        if source["gates"] or facts["gates"]:
            lines["gates"] = (
                f"{facts['gates']:,}, from {source['source_gates']:,} ({source['gates']:,} once simplified)"
            )
        lines["terms of sums"] = f"{facts['terms']:,}, from {source['terms']:,}"
        if facts["parameters"] != self.circuit.network.source_gates:
            widths = "-".join(map(str, [self.circuit.network.inputs, *self.circuit.network.widths]))
            lines["parameters"] = f"{facts['parameters']:,}, from {source['parameters']:,}; the layers are {widths}"
        lines["cells"] = f"about {facts['estimated_cells']:,} four-input cells, from {source['estimated_cells']:,}"
        lines |= room
        if self.check:
            lines["check"] = str(self.check)
        if found := self.estimate:
            lines["rows"] = f"{counted(found.fitted_rows, 'row')} fitted, {found.held_out_rows:,} held out"
            if found.folds:
                lines["rows"] = f"{counted(found.fitted_rows, 'row')}, cross-validated in {found.folds} folds"
            if found.chosen.fine_tuned:
                lines["rows"] += "; the gates were fine-tuned"
            lines["accuracy" if found.labelled else "agreement"] = found.chosen.figures
            if found.labelled:
                lines["the parent's"] = found.parent.figures
            lines["loss"] = "{:.2f} points (95% interval {:.2f} to {:.2f})".format(
                found.chosen.loss, *found.chosen.interval
            )
        if self.circuit.network is self.source.network:
            lines["note"] = "nothing smaller was found that would do, so this is the model as it was"
        return lines
