"""Accuracy against cells: python -m benchmarks.lut_nets FOLDER [TASK ...] [tables] [plot]

Each run uses one core, and leaves its net and its figures in FOLDER, where a later call finds them. `plot` trains
nothing, and draws docs/luts.png from what is there. FASHION_MNIST names the folder of the IDX files, if that is not
where Debian's dataset-fashion-mnist puts them.
"""

import json
import statistics
import sys
from pathlib import Path

import numpy as np

from benchmarks.common import corpus, heading, row
from benchmarks.training import TEST, TRAIN, cpu_timed
from logic2hw.common.figures import new_figure, save_figure
from logic2hw.deploy.fitting import budget
from logic2hw.train import train_luts

SEEDS = range(3)
TASKS = {
    "mnist-550": ("xc7:550", {}),
    "mnist-850": ("xc7:850", {}),
    "mnist-1200": ("xc7:1200", {}),
    "mnist-icebreaker": ("icebreaker", {}),
    "fashion-2000": ("xc7:2000", {}),
}
DWN = {692: 97.1, 1413: 97.9, 4082: 98.3}  # LUTs and accuracy on MNIST, from Bacellar et al., ICML 2024
PLOT = Path(__file__).parents[1] / "docs/luts.png"


def train(folder, task, seed):
    target, options = TASKS[task]
    data, test = TRAIN, TEST
    if task.startswith("mnist"):
        data, test = corpus() / "data/mnist-train.npz", corpus() / "data/t10k-images-idx3-ubyte.gz"
    room = budget(target, "label")
    seconds, trained = cpu_timed(lambda: train_luts(data, test=test, fit=room, seed=seed, threads=1, **options))
    trained.circuit.save(folder / f"{task}-{seed}.l2hw")
    (folder / f"{task}-{seed}.json").write_text(json.dumps(trained.facts | {"cpu": seconds}))


def runs_of(folder, task):
    return [json.loads(path.read_text()) for path in sorted(folder.glob(f"{task}-?.json"))]


def images(folder, tasks):
    for seed in SEEDS:
        for task in tasks:
            if not (folder / f"{task}-{seed}.json").exists():
                train(folder, task, seed)
    heading("Task", "Test accuracy, median", "Each seed", "Cells, most", "CPU s, most")
    for task in tasks:
        runs = runs_of(folder, task)
        accuracies = [run["accuracy"] for run in runs]
        each = ", ".join(f"{accuracy:.2%}" for accuracy in accuracies)
        cells = max(run["fit"]["size"] for run in runs)
        row(task, f"{statistics.median(accuracies):.2%}", each, cells, max(run["cpu"] for run in runs))


def tables():
    """Both learners get the same five folds, and their default settings."""
    from sklearn import datasets
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.model_selection import StratifiedKFold

    heading("Table", "train luts, median", "Random forest, median", "CPU s a fit")
    for name in ("wine", "breast_cancer", "digits"):
        x, y = getattr(datasets, f"load_{name}")(return_X_y=True)
        ours, forest = np.zeros((2, len(SEEDS), len(y)), bool)
        for seed in SEEDS:
            for fitted, held in StratifiedKFold(5, shuffle=True, random_state=seed).split(x, y):
                data = x[fitted], y[fitted]
                seconds, trained = cpu_timed(
                    lambda data=data, seed=seed: train_luts(data, hold_out=0, seed=seed, threads=1)
                )
                ours[seed, held] = trained.circuit.predict(x[held]) == y[held]
                forest[seed, held] = RandomForestClassifier(random_state=seed).fit(*data).predict(x[held]) == y[held]
        row(name, *(f"{np.median(right.mean(axis=1)):.2%}" for right in (ours, forest)), seconds)


def plot(folder):
    figure = new_figure(6, 3.8)
    axes = figure.subplots()
    tasks = [task for task, (target, _) in TASKS.items() if task.startswith("mnist") and target.startswith("xc7")]
    points = [[(run["fit"]["size"], 100 * run["accuracy"]) for run in runs_of(folder, task)] for task in tasks]
    axes.plot(*np.transpose([np.median(each, axis=0) for each in points]), "o-", label="logic2hw, the median seed")
    axes.plot(*np.concatenate(points).T, ".", color="C0", alpha=0.5, label="each seed")
    axes.plot(list(DWN), list(DWN.values()), "s--", label="DWN, as published")
    axes.set(title="MNIST on Xilinx 7-series", xlabel="LUTs", ylabel="Test accuracy, %", xscale="log")
    ticks = [500, 1000, 2000, 4000]
    axes.set_xticks(ticks, [f"{tick:,}" for tick in ticks])
    axes.minorticks_off()
    axes.grid(alpha=0.3)
    axes.legend(fontsize=8)
    save_figure(figure, PLOT)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    FOLDER = Path(sys.argv[1])
    FOLDER.mkdir(parents=True, exist_ok=True)
    WANTED = sys.argv[2:] or [*TASKS, "tables", "plot"]
    if chosen := [task for task in TASKS if task in WANTED]:
        images(FOLDER, chosen)
    if "tables" in WANTED:
        tables()
    if "plot" in WANTED:
        plot(FOLDER)
