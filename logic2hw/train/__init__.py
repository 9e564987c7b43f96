"""Training each kind of network, in NumPy and Numba. `docs/train.md` is the manual."""

from logic2hw.train.hex import NoGridError, train_hex
from logic2hw.train.luts import train_gates, train_luts
from logic2hw.train.mlp import train_mlp
from logic2hw.train.result import Chart, Trained
from logic2hw.train.threshold import train_threshold

__all__ = ["Chart", "NoGridError", "Trained", "train_gates", "train_hex", "train_luts", "train_mlp", "train_threshold"]
