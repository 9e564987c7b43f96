"""A build folder, in which a file is replaced only while it is as a build wrote it."""

import hashlib
import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain, count
from pathlib import Path

from filelock import FileLock, Timeout

from logic2hw import files, progress
from logic2hw.deploy.names import MODEL, is_for_editing
from logic2hw.deploy.report import FILE, Report
from logic2hw.errors import InputError


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keep other builds out of the folder. The lock is on its path, as it need not exist yet."""
    digest = hashlib.sha256(os.fsencode(path.resolve())).hexdigest()[:32]
    lock = FileLock(Path(tempfile.gettempdir()) / f"logic2hw-{digest}.lock")
    try:
        lock.acquire(blocking=False)
    except Timeout as error:
        raise InputError("is in use by another build", "Wait for that, or choose another folder.", str(path)) from error
    try:
        yield
    finally:
        lock.release()


class Folder:
    def __init__(self, path: Path, inputs: Iterable[Path | None]) -> None:
        if path.exists() and not path.is_dir():
            raise InputError("is a file, not a folder", "Name a folder.", str(path))
        self.path = path
        self.examined: set[str] = set()  # the files that `read` has given to a check
        self._inputs = list(inputs)
        self._written: dict[str, str | None] = {}  # the hash of each file that a build wrote
        if (path / FILE).exists():
            report = Report.read(path)
            # A build that was interrupted may not have replaced a file yet.
            unreplaced = {name: known for name, known in report.earlier_files.items() if known == self.digest(name)}
            self._written = report.earlier_files | report.sha256 | unreplaced

    def digest(self, name: str) -> str | None:
        """Return the SHA-256 of a file, or None if there is none."""
        file = self.path / name
        return _sha256(file.read_bytes()) if file.is_file() else None

    def holds(self, name: str, content: bytes) -> bool:
        return self.digest(name) == _sha256(content)

    def is_free(self, name: str) -> bool:
        """Return whether writing or removing this file loses nothing of the user's."""
        file = self.path / name
        if file.is_symlink() or files.same_file(file, self._inputs):
            return False
        return not file.exists() or (name in self._written and self._written[name] in (None, self.digest(name)))

    def write(self, report: Report, contents: dict[str, bytes]) -> Report:
        """Write the report and then the files, so that after an interruption they are still known as ours."""
        new = {name: content for name, content in contents.items() if not self.holds(name, content)}
        edited = [name for name in new if not self.is_free(name)]
        for name in edited:
            self._require_generated(name)
        for name in edited:
            self._set_aside(name)

        hashes = {name: _sha256(content) for name, content in contents.items()}
        if MODEL in contents and not self.is_free(MODEL):  # the user's own copy of this very model
            del hashes[MODEL]
            self._written.pop(MODEL, None)
        listed = report.sha256 | hashes
        earlier = {
            name: known
            for name, known in self._written.items()
            if (name in new or name not in listed) and (self.path / name).exists()
        }
        report = replace(report, sha256=listed, earlier_files=earlier)
        files.write(self.path / FILE, report.to_bytes())
        for name, content in new.items():
            files.write(self.path / name, content)
        self._written |= hashes
        return replace(report, earlier_files={name: known for name, known in earlier.items() if name not in listed})

    def read(self, name: str) -> bytes:
        try:
            content = (self.path / name).read_bytes()
        except OSError as error:
            raise InputError(f"cannot be read ({error.strerror})", "Build it again.", str(self.path / name)) from error
        self.examined.add(name)
        return content

    def remove(self, name: str) -> None:
        if self.is_free(name):
            (self.path / name).unlink(missing_ok=True)

    def _require_generated(self, name: str) -> None:
        """Refuse to take the place of anything but generated code that has changed."""
        file = self.path / name
        files.keep_inputs(file, self._inputs)
        remedy = "Move it away, or choose another folder or --name."
        if name not in self._written or file.is_symlink() or not file.is_file():
            raise InputError("is in the way, and logic2hw did not write it", remedy, str(file))
        if is_for_editing(name):
            raise InputError("has changed since logic2hw wrote it, and a build would lose that", remedy, str(file))

    def _set_aside(self, name: str) -> None:
        endings = chain([""], (f"-{number}" for number in count(2)))
        places = (self.path / f"{name}.edited{ending}" for ending in endings)
        place = next(each for each in places if not os.path.lexists(each))
        (self.path / name).rename(place)
        progress.note(f"note: {name} had changed since it was built, and is kept as {place}.")


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
