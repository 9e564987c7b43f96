"""A folder of outputs, in which a file is replaced or removed only while it is as we wrote it."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from logic2hw.common import files
from logic2hw.errors import InputError


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


class OutputFolder:
    """A subclass fills `written` from the record that it keeps in the folder."""

    remedy = "Move it away, or choose another folder."

    def __init__(self, path: Path, inputs: Iterable[Path | None]) -> None:
        if path.exists() and not path.is_dir():
            raise InputError("is a file, not a folder", "Name a folder.", str(path))
        self.path = path
        self.written: dict[str, str | None] = {}  # the hash of each of our files, where it is known
        self._inputs = list(inputs)

    def digest(self, name: str) -> str | None:
        """Return the SHA-256 of a file, or None if there is none."""
        file = self.path / name
        return sha256(file.read_bytes()) if file.is_file() else None

    def holds(self, name: str, content: bytes) -> bool:
        return self.digest(name) == sha256(content)

    def is_free(self, name: str) -> bool:
        """Return whether writing or removing this file loses nothing of the user's."""
        file = self.path / name
        if file.is_symlink() or files.same_file(file, self._inputs):
            return False
        if not file.exists():
            return True
        return name in self.written and (self.written[name] is None or self.written[name] == self.digest(name))

    def require_ours(self, name: str) -> None:
        """Refuse a name that an input has, or anything else that we did not write."""
        file = self.path / name
        files.keep_inputs(file, self._inputs)
        if file.is_symlink() or (file.exists() and not (name in self.written and file.is_file())):
            raise self.in_the_way(name)

    def in_the_way(self, name: str) -> InputError:
        return InputError("is in the way, and logic2hw did not write it", self.remedy, str(self.path / name))

    def remove(self, name: str) -> None:
        if self.is_free(name):
            (self.path / name).unlink(missing_ok=True)
