"""The table of data formats, and score files."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from logic2hw import files
from logic2hw.arrays import Array
from logic2hw.errors import about
from logic2hw.formats import checkpoints, containers, images, tables
from logic2hw.formats.dataset import MAX_DATA_BYTES, Dataset, Wanted
from logic2hw.formats.ordering import listing
from logic2hw.networks.validation import require


def _read_npy(path: Path, wanted: Wanted) -> Dataset:
    with containers.decoding("an .npy array"):
        return Dataset(np.load(path, mmap_mode="r", allow_pickle=False))


def _read_npz(path: Path, wanted: Wanted) -> Dataset:
    arrays = {name.lower(): array for name, array in checkpoints.read_zip(path, MAX_DATA_BYTES).tensors.items()}
    remedy = "Save it with np.savez(file, x=rows, y=labels), or a spreadsheet as CSV."
    require("x" in arrays or len(arrays) == 1, f"it has no array named 'x', but {listing(arrays)}", remedy)
    return Dataset(arrays["x"], arrays.get("y")) if "x" in arrays else Dataset(arrays.popitem()[1])


_READERS: dict[bytes, Callable[[Path, Wanted], Dataset]] = {
    b"\x93NUMPY": _read_npy,
    b"PK\3\4": _read_npz,
    b"\x89PNG": images.read_png,
    images.GZIP: images.read_idx,
    b"\0\0": images.read_idx,
}


def read_data(path: Path, wanted: Wanted) -> Dataset:
    with about(path):
        if path.is_dir():
            return images.read_folder(path, wanted)
        head = containers.head_of(path)
        read = next((read for magic, read in _READERS.items() if head.startswith(magic)), None)
        if read is None:
            containers.require_size(path.stat().st_size, MAX_DATA_BYTES)
            return tables.read_table(path, wanted)
        dataset, count = read(path, wanted), wanted.target_columns
        if not count:
            return dataset
        splits = dataset.y is None and dataset.x.ndim == 2 and count < dataset.x.shape[1]
        require(splits, f"its last {count} columns cannot be its labels", "Leave out --target-columns.")
        return Dataset(dataset.x[:, :-count], dataset.x[:, -count:])


def write_scores(path: Path, scores: Array) -> None:
    with files.replacing(path) as stream:
        if path.suffix.lower() == ".npy":
            np.save(stream, scores)
            return
        stream.write(",".join(f"score{k}" for k in range(scores.shape[1])).encode() + b"\n")
        line, rows = ",".join(["%d"] * scores.shape[1]) + "\n", max(1, 2**16 // scores.shape[1])
        for start in range(0, len(scores), rows):
            part = scores[start : start + rows]
            stream.write((line * len(part) % tuple(part.ravel().tolist())).encode())
