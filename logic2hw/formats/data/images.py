"""IDX files, PNG images and folders of them."""

import gzip
import math
import warnings
from itertools import chain
from pathlib import Path, PurePath

import numpy as np

from logic2hw.common.arrays import Array
from logic2hw.common.validation import require, require_at_most
from logic2hw.errors import about
from logic2hw.formats.containers import decoding, head_of, require_size
from logic2hw.formats.data.dataset import MAX_DATA_BYTES, Dataset, Wanted
from logic2hw.formats.ordering import natural
from logic2hw.networks.labels import from_text
from logic2hw.networks.limits import MAX_INPUTS

GZIP = b"\x1f\x8b"
LOSS_PLOT = ".loss"  # what the name of a training's plot has before its suffix
_DEEP_STEP = 257  # from a shade of 8 bits to the same shade in 16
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


def _is_image(name: PurePath) -> bool:
    """Whether a file, by its name within a folder of images, is one of them. A plot of `train` is none."""
    visible = 0 < len(name.parts) <= 2 and not any(part.startswith(".") for part in name.parts)
    return visible and name.suffix.lower() == ".png" and not name.name.endswith(LOSS_PLOT + ".png")


def images_in(folder: Path) -> list[Path]:
    """The images that lie in a folder or in its subfolders, in no order."""
    return [file for file in chain(folder.glob("*"), folder.glob("*/*")) if _is_image(file.relative_to(folder))]


def would_join(file: Path, folder: Path) -> bool:
    """Whether a file that is yet to be written would be one of the images of `folder`."""
    file = file.resolve()
    folder = folder.resolve()
    return folder.is_dir() and file.is_relative_to(folder) and _is_image(file.relative_to(folder))


def read_folder(path: Path, wanted: Wanted) -> Dataset:
    """Images in the natural order of their names. If they lie in folders, those name their classes."""
    found = sorted(images_in(path), key=lambda file: natural(str(file)))
    require(found, "is a folder with no PNG images", "Name a data file, or a folder of images.")
    loose = sum(file.parent == path for file in found)
    require(loose in (0, len(found)), "has images both loose and in folders", "Put each in the folder of its class.")
    images: list[Array] = []
    for file in found:
        with about(file):
            images.append(_pixels(file, wanted))
            require(images[-1].shape == images[0].shape, "is not the size of the images before it", "Resize it.")
            require_size(len(images) * images[0].nbytes, MAX_DATA_BYTES, "unpacked, the folder")
    labels = None if loose else from_text(np.array([file.parent.name for file in found]))
    return Dataset(np.array(images), labels, files=tuple(file.relative_to(path).as_posix() for file in found))


def _pixels(path: Path, wanted: Wanted) -> Array:
    from PIL import Image

    with decoding("a PNG image"), warnings.catch_warnings(action="ignore"), Image.open(path, formats=["PNG"]) as image:
        require_at_most(image.width * image.height, MAX_INPUTS, "pixels")
        is_deep = image.mode.startswith("I")  # grey of 16 bits; Pillow itself takes colour down to 8
        pixels = np.asarray(image if is_deep else image.convert("RGBA"))
        transparent = pixels == image.info.get("transparency", -1) if is_deep else pixels[..., 3] < 255
    require(not transparent.any(), "has transparent pixels", "Flatten it on to the background that training had.")
    if is_deep and not wanted.deep_pixels:
        pixels = np.rint(pixels / _DEEP_STEP).astype(np.uint8)
    if is_deep:
        pixels = np.dstack([pixels] * 3)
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
