"""The result of explaining a row, a class or all data, as words and as JSON."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from logic2hw.circuit import Circuit
from logic2hw.common.arrays import Array
from logic2hw.explain.certificate import Certificate
from logic2hw.explain.counterfactual import Counterfactual
from logic2hw.explain.features import Features

_MOST_SAID = 6  # features of a map


@dataclass(frozen=True)
class Map:
    kind: str  # local, flips, class or global
    label: int | None
    title: str
    values: Array  # from -1 to 1 an input bit: above 0 if it matters by being on, and below by being off
    features: (
        Array  # from -1 to 1 a feature: above 0 if it matters by being high or by its category, and below by being low
    )
    levels: Array  # at which each feature matters


@dataclass(frozen=True)
class Explanation:
    circuit: Circuit
    features: Features
    maps: list[Map]
    facts: dict[str, Any] = field(default_factory=dict)
    row: Array | None = None  # encoded
    numbers: Array | None = None  # the row's value for each feature
    counterfactual: Counterfactual | None = None
    certificate: Certificate | None = None

    def _repr_png_(self) -> bytes:
        from logic2hw.explain.picture import explanation_png

        return explanation_png(self)

    def __repr__(self) -> str:
        return "\n".join(f"{title}: {text}" for title, text in self.summary().items())

    def strongest(self, found: Map, count: int) -> list[tuple[int, str]]:
        """Return the features that a map marks most, each with its name and the value by which it matters."""
        order = np.argsort(-np.abs(found.features), kind="stable")[: min(count, np.count_nonzero(found.features))]
        return [(feature, self._feature_text(found, feature)) for feature in order.tolist()]

    def _feature_text(self, found: Map, feature: int) -> str:
        levels = self.features.levels[feature]
        name = self.features.names[feature]
        if self.numbers is not None and found.kind in ("local", "flips"):
            return f"{name} = {levels.text(self.numbers[feature])}"
        level = found.levels[feature]
        if levels.are_ranges and len(levels) <= 3 * level < 2 * len(levels) - 2:
            return f"{name} around {levels.text(levels.values[level])}"
        if levels.are_ranges:
            return f"{name} {'high' if found.features[feature] > 0 else 'low'}"
        return f"{name} = {levels.text(levels.values[level])}"

    def summary(self) -> dict[str, str]:
        """Return the lines that `logic2hw explain` prints."""
        lines = {}
        if self.certificate:
            lines["predicted"] = self.facts["answer"]
            if self.facts["true_answer"] is not None:
                lines["true"] = self.facts["true_answer"]
            lines["counterfactual"] = self.counterfactual.text if self.counterfactual else "none was found"
            lines["certificate"] = self.certificate.text
        for found in self.maps:
            said = [text for _, text in self.strongest(found, _MOST_SAID)]
            if (others := np.count_nonzero(found.features) - len(said)) > 0:
                said.append(f"and {others:,} more")
            lines[found.title] = ", ".join(said) or "no input"
        return lines

    def as_json(self) -> dict[str, Any]:
        result = self.facts | {"features": list(self.features.names)}
        if self.row is not None and self.numbers is not None and self.certificate:
            result["sample"] = self.features.sample(self.numbers)
            result["counterfactual"] = self.counterfactual.as_json() if self.counterfactual else None
            result["certificate"] = self.certificate.as_json()
            result["x"] = self.row.tolist()
        result["maps"] = [
            {
                "kind": found.kind,
                "class": found.label,
                "title": found.title,
                "features": found.features.tolist(),
                "values": found.values.tolist(),
            }
            for found in self.maps
        ]
        return result
