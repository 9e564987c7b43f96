"""SwitchDist beside eXpLogic's published figures, and the time that maps take."""

import logic2hw
from benchmarks.common import best, corpus, data_for, heading, row, timed
from logic2hw.explain import Explainer, compare

PUBLISHED = {"FanIn": "5.5 to 5.9", "random": "7.9", "vanilla gradients": "12.9", "integrated gradients": "13.2"}
ROWS = 500


def main():
    for name in ("mnist-48k", "fashion-5k"):
        data = data_for(name)
        explainer = Explainer(logic2hw.load(corpus() / f"gates/{name}.npz"), (data["x"], data["y"]))
        methods = compare(explainer, ROWS).as_json()["methods"]
        heading(f"{name}, {ROWS} rows", "Flips", "Never", "Distance", "Never", "Published distance, MNIST")
        for method, forms in methods.items():
            cells = (cell for form in forms.values() for cell in (form["mean"], f"{form['never']:.1%}"))
            row(method, *cells, PUBLISHED.get(method, ""))
        measure(explainer, methods["exact flips"]["flips"]["mean"] / methods["FanIn"]["flips"]["mean"])


def measure(explainer, ratio):
    x, label = explainer.bits[0], int(explainer.predicted[0])
    hint = explainer.local_map(x, label)
    heading("Figure", "Measured", "Goal")
    row("Exact flips over FanIn's", ratio, "0.5")
    row("A local map, ms", 1000 * best(lambda: explainer.local_map(x, label)), "10")
    row("A map of exact flips, ms", 1000 * best(lambda: explainer.flipper.search(x, hint)), "")
    row(f"All class maps and the global one, {len(explainer.bits):,} rows, s", timed(explainer.of_all)[0], "10")


if __name__ == "__main__":
    main()
