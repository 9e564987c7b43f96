"""The table of data formats, and score files."""

from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np

from logic2hw.common import files
from logic2hw.common.arrays import Array
from logic2hw.common.validation import require
from logic2hw.common.wording import spreadsheet_text
from logic2hw.errors import InputError, about
from logic2hw.formats import containers
from logic2hw.formats.data import images, tables
from logic2hw.formats.data.columns import Table, choose_columns
from logic2hw.formats.data.dataset import MAX_DATA_BYTES, Dataset, Layout, Wanted
from logic2hw.formats.ordering import listing
from logic2hw.formats.pytorch import checkpoints

_WRITTEN_AT_ONCE = 2**16  # numbers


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
            return _with_label_columns(images.read_folder(path, wanted), wanted.layout)
        head = containers.head_of(path)
        read = next((read for magic, read in _READERS.items() if head.startswith(magic)), None)
        if read is None:
            containers.require_size(path.stat().st_size, MAX_DATA_BYTES)
            return tables.read_table(path, wanted)
        return _with_label_columns(read(path, wanted), wanted.layout)


def _with_label_columns(dataset: Dataset, layout: Layout) -> Dataset:
    """An array with the columns that the user names taken out as its labels."""
    if not layout.target_columns and layout.label_column is None:
        return dataset
    x = dataset.x
    option = "--target-columns" if layout.target_columns else "--label-column"
    require(dataset.y is None and x.ndim == 2, "none of its columns can be its labels", f"Leave out {option}.")
    columns = choose_columns(Table(x.shape[1], (), lambda column: []), Wanted(layout=layout))
    kept = slice(len(columns.features)) if layout.target_columns else columns.features  # a slice stays mapped
    return columns.dataset(x[:, kept], x[:, columns.labels])


def data_files(path: Path) -> list[Path]:
    """Every file that reading `path` opens."""
    if path.is_dir():
        return images.images_in(path)
    labels = images.labels_beside(path)
    return [path, labels] if labels else [path]


def keep_data(output: Path, paths: Iterable[Path | None]) -> None:
    """Refuse an output that would replace a file of the data, or that would be read as one of its images."""
    for path in filter(None, paths):
        files.keep_inputs(output, data_files(path))
        if images.would_join(output, path):
            remedy = "Choose another folder, or write an .svg."
            raise InputError(f"would be read as one of the images in {path}", remedy, str(output))


def write_results(path: Path, results: Array, title: str, source: Dataset | None) -> None:
    """Write `(rows, outputs)` numbers as .npy, or as CSV, where each row starts with its line or file in `source`."""
    with files.replacing(path) as stream:
        if path.suffix.lower() == ".npy":
            np.save(stream, results)
            return
        names = [f"{title}{k}" for k in range(results.shape[1])]
        forms = ["%.9g" if results.dtype.kind == "f" else "%d"] * len(names)
        origins = _origins(source)
        header = [*origins, *names]
        line = ",".join(["%s"] * len(origins) + forms) + "\n"
        stream.write(",".join(header).encode() + b"\n")
        rows = max(1, _WRITTEN_AT_ONCE // len(header))
        for start in range(0, len(results), rows):
            span = slice(start, start + rows)
            part = np.column_stack([*(column[span] for column in origins.values()), results[span].astype(object)])
            stream.write((line * len(part) % tuple(part.ravel().tolist())).encode(errors="replace"))


def _origins(source: Dataset | None) -> dict[str, Array]:
    """The column that says where each row came from, by its name. An array's rows need none."""
    if source and source.lines is not None:
        return {"line": source.lines}
    if source and source.files:
        quoted = ['"{}"'.format(spreadsheet_text(name).replace('"', '""')) for name in source.files]
        return {"file": np.array(quoted, object)}
    return {}
