"""alkaid's side of `benchmarks.sums`. It runs in its own Python, and writes a net as the Verilog module `top`."""

import sys
from pathlib import Path

import alkaid
import numpy as np
from alkaid.codegen.rtl.verilog.comb import comb_logic_gen
from alkaid.trace import FVArray, trace

CHECKED_ROWS = 200


def forward(net, x):
    """Take numbers or alkaid's variables. A net with biases fires, and one without gives its sums."""
    for depth in range(int(net["depth"])):
        x = x @ net[f"weights{depth}"].T.astype(float)
        if f"bias{depth}" in net:
            x = (x + net[f"bias{depth}"] >= 0) * 1.0
    return x


def verilog_of(net):
    ones = np.ones(net["weights0"].shape[1])
    highest = 2 ** int(net["width"]) - 1
    x = FVArray.from_lhs(0 * ones, highest * ones, ones, solver_options={"binary_lut": False})
    logic = trace(x, forward(net, x))
    for row in np.random.default_rng(0).integers(0, highest + 1, (CHECKED_ROWS, len(ones))).astype(float):
        assert np.array_equal(logic(row), forward(net, row))
    library = Path(alkaid.__file__).parent / "codegen/rtl/verilog/source"
    return "\n".join([comb_logic_gen(logic, "top"), *(file.read_text() for file in sorted(library.glob("*.v")))])


if __name__ == "__main__":
    Path(sys.argv[2]).write_text(verilog_of(np.load(sys.argv[1])))
