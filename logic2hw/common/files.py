"""Writing outputs: whole or not at all, and never over an input."""

import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from logic2hw.errors import InputError


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A stream whose bytes take the place of `path` once all are written."""
    try:
        target = Path(os.path.realpath(path))
        if any(each.exists() and not each.is_file() for each in (path, target)):
            raise InputError("is a folder or a device, not a file", "Name a file to write.", str(path))
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".logic2hw-{secrets.token_hex(6)}")
        try:
            with draft.open("xb") as stream:
                if target.exists():
                    draft.chmod(target.stat().st_mode)
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        cause = f"cannot be written ({error.strerror or error})"
        raise InputError(cause, "Choose another place, or make room.", str(path)) from error


def write(path: Path, content: bytes) -> None:
    with replacing(path) as stream:
        stream.write(content)


def same_file(path: Path, others: Iterable[Path | None]) -> bool:
    """Return whether writing `path` would replace one of the others."""
    target = Path(os.path.realpath(path))  # as `missing/../a.csv` does not exist, but names a file that does
    return target.exists() and any(other and other.exists() and target.samefile(other) for other in others)


def keep_inputs(output: Path, inputs: Iterable[Path | None]) -> None:
    """Refuse an output that is one of the inputs, by any name."""
    if same_file(output, inputs):
        raise InputError("is an input, and writing it would destroy that", "Choose another output.", str(output))


def require_suffix(output: Path, *suffixes: str) -> None:
    if output.suffix.lower() not in suffixes:
        raise InputError("the name does not say what to write", f"End it in {' or '.join(suffixes)}.", str(output))
