"""The fewest flips that change a prediction of fashion-5k, by integer programming. It needs `pip install highspy`."""

from functools import cache

import highspy
import numpy as np

import logic2hw
from benchmarks.common import corpus, data_for, heading, row
from logic2hw.explain import Explainer, compare

ROWS = 100


def fewest(netlist, x, label, rival, most):
    """That put `rival` ahead of `label`, or infinity if that takes over `most`. All gates have two pins."""
    model, cells, flips = highspy.Highs(), list(netlist.cells()), []
    model.silent()

    @cache
    def value(node):
        bit = model.addBinary()
        if node < netlist.first_cell:
            flips.append(1 - bit if x[node - 1] else 1 * bit)
            return bit
        cell = cells[node - netlist.first_cell]
        (a, b), both = (value(pin >> 1) for pin in cell.pins), model.addVariable(0, 1)
        t = [cell.value >> entry & 1 for entry in range(4)]
        polynomial = t[0] + (t[1] - t[0]) * a + (t[2] - t[0]) * b + (t[0] - t[1] - t[2] + t[3]) * both
        model.addConstrs(both <= a, both <= b, both >= a + b - 1, bit == polynomial)
        return bit

    def score(output):
        cell = cells[output - netlist.outputs]
        return cell.value + model.qsum(w * value(pin >> 1) for w, pin in zip(cell.weights, cell.pins, strict=True))

    model.addConstr(score(rival) - score(label) >= int(rival > label))
    model.addConstr(model.qsum(flips) <= most)
    model.minimize(model.qsum(flips))
    if model.getModelStatus() == highspy.HighsModelStatus.kInfeasible:
        return np.inf
    assert model.getModelStatus() == highspy.HighsModelStatus.kOptimal
    return round(model.getObjectiveValue())


def main():
    circuit, data = logic2hw.load(corpus() / "gates/fashion-5k.npz"), data_for("fashion")
    explainer = Explainer(circuit, (data["x"], data["y"]))
    found = compare(explainer, ROWS)
    ours, fan_in, least = found.methods["exact flips"].flips, found.methods["FanIn"].flips, []
    for x, label, most in zip(explainer.bits[found.rows], explainer.predicted[found.rows], ours, strict=True):
        least.append(min(fewest(circuit.simplified, x, label, rival, most) for rival in set(range(10)) - {label}))
    heading(f"fashion-5k, {ROWS} rows", "Mean flips", "Of FanIn's", "Rows at the fewest")
    for name, flips in (("FanIn", fan_in), ("Exact flips", ours), ("The fewest", np.array(least))):
        row(name, flips.mean(), flips.mean() / fan_in.mean(), int((flips == least).sum()))


if __name__ == "__main__":
    main()
