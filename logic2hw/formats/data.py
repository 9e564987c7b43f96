"""Data files in, score files out."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from logic2hw import files
from logic2hw.arrays import Array
from logic2hw.errors import InputError, about
from logic2hw.formats import containers
from logic2hw.networks.validation import require

MAX_DATA_BYTES = 16 * 2**30  # unpacked into memory; an .npy is mapped, and has no limit


@dataclass(frozen=True)
class Dataset:
    x: Array
    y: Array | None = None


def read_data(path: Path) -> Dataset:
    head = containers.head_of(path)
    with about(path):
        if head.startswith(b"\x93NUMPY"):
            with containers.decoding("an .npy array"):
                return Dataset(np.load(path, mmap_mode="r", allow_pickle=False))
        if head.startswith(b"PK"):
            saved = containers.read_npz(path, MAX_DATA_BYTES, only={"x", "y"})
            arrays = {name.lower(): array for name, array in saved.tensors.items()}
            require("x" in arrays, "it has no array named 'x'", "Save it with np.savez(file, x=rows, y=labels).")
            return Dataset(arrays["x"], arrays.get("y"))
        raise InputError("is not data in a known format", "Give an .npz or an .npy file.")


def write_scores(path: Path, scores: Array, labels: Array) -> None:
    with files.replacing(path) as stream:
        if path.suffix.lower() == ".npy":
            np.save(stream, scores)
        else:
            header = ",".join([f"score{k}" for k in range(scores.shape[1])])
            np.savetxt(stream, scores, "%d", ",", header=header, comments="")
