"""Remake the gate net example and its data: seven-segment digits, with a matched gate for each vote."""

from pathlib import Path

import numpy as np

import logic2hw

random = np.random.default_rng(0)
y = np.arange(200) % 10
x = np.array([0x3F, 6, 0x5B, 0x4F, 0x66, 0x6D, 0x7D, 7, 0x7F, 0x6F])[y, None] >> np.arange(7) & 1
a, b = random.integers(0, 7, (2, 100))
wanted = (1 << 3 - 2 * x[np.arange(100) // 10, a] - x[np.arange(100) // 10, b]).astype(int)
table = {"n_inputs": 7, "n_classes": 10, "a0": a, "b0": b, "gate0": wanted}
logic2hw.load(table).save(Path(__file__).with_name("digits.l2hw"))
header = "a,b,c,d,e,f,g,label"
np.savetxt(Path(__file__).with_name("digits.csv"), np.column_stack([x, y]), "%d", ",", header=header, comments="")
