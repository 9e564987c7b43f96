"""IDX files, PNG images and folders of them."""

import gzip
import math
import warnings
from pathlib import Path

import numpy as np

from logic2hw.arrays import Array
from logic2hw.errors import about
from logic2hw.formats.containers import decoding, head_of, require_size
from logic2hw.formats.dataset import MAX_DATA_BYTES, Dataset, Wanted
from logic2hw.formats.ordering import natural
from logic2hw.networks.validation import MAX_INPUTS, require, require_at_most

GZIP = b"\x1f\x8b"
_IDX_TYPES = {8: "u1", 9: "i1", 11: ">i2", 12: ">i4", 13: ">f4", 14: ">f8"}


def labels_beside(path: Path) -> Path | None:
    """The file of labels that goes with IDX images, by MNIST's names."""
    labels = path.with_name(path.name.replace("images", "labels").replace("idx3", "idx1"))
    return labels if "images" in path.name and labels.is_file() else None


def read_idx(path: Path, wanted: Wanted) -> Dataset:
    if not (labels := labels_beside(path)):
        return Dataset(_idx(path))
    with about(labels):
        y = _idx(labels)
    return Dataset(_idx(path), y)


def _idx(path: Path) -> Array:
    with decoding("an IDX file"), gzip.open(path) if head_of(path).startswith(GZIP) else path.open("rb") as stream:
        magic = stream.read(4)
        require(magic[:2] == b"\0\0" and magic[2] in _IDX_TYPES, "is not an IDX file", "Unpack any other format first.")
        dtype, shape = np.dtype(_IDX_TYPES[magic[2]]), np.frombuffer(stream.read(4 * magic[3]), ">u4").tolist()
        require_size(size := math.prod(shape) * dtype.itemsize, MAX_DATA_BYTES, "unpacked, it")
        content = bytearray()
        while len(content) <= size and (piece := stream.read(2**24)):
            content += piece
        return np.frombuffer(content, dtype).reshape(shape).astype(dtype.newbyteorder("="), copy=False)


def read_png(path: Path, wanted: Wanted) -> Dataset:
    return Dataset(_pixels(path, wanted)[None])


def read_folder(path: Path, wanted: Wanted) -> Dataset:
    """Images in the natural order of their names. If they lie in folders, those name their classes."""
    top, inside = (
        sorted(
            (file for file in path.glob(pattern) if not file.name.startswith(".")), key=lambda file: natural(str(file))
        )
        for pattern in ("*.[pP][nN][gG]", "[!.]*/*.[pP][nN][gG]")
    )
    require(top or inside, "is a folder with no PNG images", "Name a data file, or a folder of images.")
    require(not (top and inside), "has images both loose and in folders", "Put each in the folder of its class.")
    images: list[Array] = []
    for file in top or inside:
        with about(file):
            images.append(_pixels(file, wanted))
            require(images[-1].shape == images[0].shape, "is not the size of the images before it", "Resize it.")
            require_size(len(images) * images[0].nbytes, MAX_DATA_BYTES, "unpacked, the folder")
    names = np.array([file.parent.name for file in inside])
    return Dataset(np.array(images), None if top else names.astype(int) if np.char.isdecimal(names).all() else names)


def _pixels(path: Path, wanted: Wanted) -> Array:
    from PIL import Image

    with decoding("a PNG image"), warnings.catch_warnings(action="ignore"), Image.open(path, formats=["PNG"]) as image:
        require_at_most(image.width * image.height, MAX_INPUTS, "pixels")
        if image.mode.startswith("I"):
            return np.asarray(image)
        pixels = np.asarray(image.convert("RGBA"))
    require(
        (pixels[..., 3] == 255).all(), "has transparent pixels", "Flatten it on to the background that training had."
    )
    shape = wanted.legend.shape
    if len(shape) == 3 and 3 in (shape[0], shape[2]):
        return pixels[..., :3] if shape[:2] == pixels.shape[:2] else np.moveaxis(pixels[..., :3], -1, 0)
    remedy = "Convert it to grey, or give an .npy in the model's own order of channels."
    require(
        (pixels[..., 1:3] == pixels[..., :1]).all(),
        "is in colour, and the model does not say that it takes colour",
        remedy,
    )
    return pixels[..., 0]
