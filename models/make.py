"""Remake the examples: write their data, then run the command in each `.cmd` file.

python models/make.py [NAME ...] [--folder DIR]
"""

import argparse
import os
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np

HERE = Path(__file__).resolve().parent
FONT = """
.###. ..#.. .###. ####. ...#. ##### ..##. ##### .###. .###.
#...# .##.. #...# ....# ..##. #.... .#... ....# #...# #...#
#...# ..#.. ....# ....# .#.#. ####. #.... ...#. #...# #...#
#...# ..#.. ...#. .###. #..#. ....# ####. ..#.. .###. .####
#...# ..#.. ..#.. ....# ##### ....# #...# ..#.. #...# ....#
#...# ..#.. .#... ....# ...#. #...# #...# .#... #...# ...#.
.###. .###. ##### ####. ...#. .###. .###. .#... .###. .##..
"""


def truth_table(inputs, function):
    x = np.arange(2**inputs)[:, None] >> np.arange(inputs) & 1
    return [*(f"x{i}" for i in range(inputs)), "label"], np.column_stack([x, function(x.sum(axis=1))])


def curve(function):
    tenths = np.arange(11)
    return ["x", "y"], np.column_stack([tenths, function(tenths)]) / 10


def circle(rows=1000, seed=0):
    points = np.random.default_rng(seed).random((rows, 2)).round(4)
    return ["x1", "x2", "label"], np.column_stack([points, np.hypot(*(points - 0.5).T) < 0.3])


def digits(rows=1000, seed=0):
    """Digits of 5 x 7 pixels, with 6% of the pixels flipped."""
    glyphs = np.array([[list(glyph) for glyph in line.split()] for line in FONT.strip().splitlines()]) == "#"
    y = np.arange(rows) % 10
    x = glyphs.swapaxes(0, 1).reshape(10, 35)[y] ^ (np.random.default_rng(seed).random((rows, 35)) < 0.06)
    return [*(f"r{row}c{column}" for row in range(7) for column in range(5)), "label"], np.column_stack([x, y])


def customers(rows=600, seed=0):
    """The lines of a table as people keep them: an id, a category, true and false, and gaps."""
    random = np.random.default_rng(seed)
    age = random.integers(18, 80, rows)
    plan = random.choice(["basic", "family", "plus"], rows)
    bill = random.uniform(10, 110, rows).round(2)
    paid_late = random.random(rows) < 0.25
    left = (bill - 70) / 15 + 1.5 * (plan == "basic") + paid_late - age / 60 + random.normal(0, 0.3, rows) > 0
    ages = np.where(random.random(rows) < 0.08, "", age.astype(str))
    columns = (1000 + np.arange(rows), ages, plan, bill, paid_late, np.where(left, "left", "stayed"))
    return [
        "id,age,plan,monthly bill,paid late,label",
        *(",".join(map(str, row)) for row in zip(*columns, strict=True)),
    ]


TABLES = {
    "line": curve(lambda tenths: tenths),
    "sawtooth": curve(lambda tenths: 2 - abs(tenths % 4 - 2)),
    "sine": curve(lambda tenths: np.rint(10 * np.sin(np.pi * tenths / 10))),
    "step": curve(lambda tenths: 10 * (tenths > 5)),
    "parity8": truth_table(8, lambda ones: ones % 2),
    "majority7": truth_table(7, lambda ones: ones > 3),
    "mod3": truth_table(8, lambda ones: ones % 3 == 0),
    "xor": truth_table(2, lambda ones: ones == 1),
    "circle": circle(),
    "digits": digits(),
}


def write_data(folder):
    folder.mkdir(parents=True, exist_ok=True)
    for name, (header, rows) in TABLES.items():
        np.savetxt(folder / f"{name}.csv", rows, "%g", ",", header=",".join(header), comments="")
    (folder / "customers.csv").write_text("\n".join(customers()) + "\n")


def command_of(name):
    """The arguments after `logic2hw`, or None if they name a variable that is not set."""
    words = [os.path.expandvars(word) for word in shlex.split((HERE / f"{name}.cmd").read_text())]
    return None if any("$" in word for word in words) else words[1:]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    examples = sorted(path.stem for path in HERE.glob("*.cmd"))
    parser.add_argument("names", nargs="*", metavar="NAME", default=examples)
    parser.add_argument("--folder", type=Path, default=HERE)
    options = parser.parse_args()
    if unknown := set(options.names) - set(examples):
        parser.error(f"{unknown.pop()} is not one of {', '.join(examples)}")
    write_data(options.folder)
    for name in options.names:
        print(f"\n{name}" if (arguments := command_of(name)) else f"\n{name}: set LOGIC2HW_CORPUS", flush=True)
        if arguments:
            subprocess.run([sys.executable, "-m", "logic2hw", *arguments], cwd=options.folder, check=True)
