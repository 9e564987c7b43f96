"""Model and data files to networks and arrays, and back. Nothing in a file is ever run."""

from logic2hw.formats.data import Dataset, read_data, write_scores
from logic2hw.formats.l2hw import to_l2hw
from logic2hw.formats.models import read_model
from logic2hw.formats.saved import Hints

__all__ = ["Dataset", "Hints", "read_data", "read_model", "to_l2hw", "write_scores"]
