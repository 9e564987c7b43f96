"""Model and data files to networks and arrays, and back. Nothing in a file is ever run."""

from logic2hw.formats.data.dataset import Dataset, Layout, Wanted
from logic2hw.formats.data.sources import read_data, write_results
from logic2hw.formats.hints import Hints
from logic2hw.formats.l2hw.current import to_l2hw
from logic2hw.formats.models import files_read, read_model, read_object
from logic2hw.formats.thresholds.layers import to_safetensors

__all__ = [
    "Dataset", "Hints", "Layout", "Wanted", "files_read", "read_data", "read_model", "read_object", "to_l2hw",
    "to_safetensors", "write_results",
]  # fmt: skip
