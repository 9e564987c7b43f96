"""Each layer's size, and estimates of what a graph costs, all worked out without unrolling it."""

import math
from typing import Any

from logic2hw.common.wording import counted
from logic2hw.graph import Graph, Linear, Size

# Four-input logic cells.
CELLS_A_GATE = 0.55  # of two inputs, several of which share a LUT
CELLS_A_SUMMED_BIT = 1.4


def estimated_cells(size: Size) -> int:
    """Estimate the four-input cells of unrolled hardware, before simplifying and sharing make it smaller."""
    return round(CELLS_A_GATE * size.gates + CELLS_A_SUMMED_BIT * (size.summed_bits + size.sums))


def estimated_flash_bytes(size: Size) -> int:
    """Estimate the memory that holds the weights, thresholds and wiring, tightly packed."""
    return math.ceil(size.stored_bits / 8)


def layer_facts(graph: Graph) -> list[dict[str, Any]]:
    """Describe each layer, as `info --json` does."""
    rows = []
    for layer, tensor, size in zip(graph.layers, graph.tensors, graph.sizes, strict=True):
        facts = {
            "operator": layer.operator.name,
            "name": layer.name,
            "sources": list(layer.sources),
            "shape": list(tensor.shape),
            "range": [tensor.least, tensor.greatest],
            "bits": tensor.width,
            "parameters": size.parameters,
            "multiply_adds": size.multiply_adds,
            "estimated_cells": estimated_cells(size),
            "estimated_flash_bytes": estimated_flash_bytes(size),
        }
        if isinstance(layer.operator, Linear):
            facts["weight_range"] = [int(layer.operator.weights.min()), int(layer.operator.weights.max())]
        rows.append(facts)
    return rows


def layer_columns(facts: dict[str, Any]) -> dict[str, str]:
    """Put the facts of one layer into words."""
    least, greatest = facts["range"]
    parameters = f"{facts['parameters']:,}" if facts["parameters"] else ""
    if parameters and "weight_range" in facts:
        parameters += ", weights {} to {}".format(*facts["weight_range"])
    return {
        "operator": facts["operator"],
        "shape": " x ".join(map(str, facts["shape"])),
        "values": f"{counted(facts['bits'], 'bit')}, {least} to {greatest}",
        "parameters": parameters,
    }
