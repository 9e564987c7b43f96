"""A build folder, whose report records the files that builds wrote."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain, count
from pathlib import Path

from filelock import FileLock, Timeout

from logic2hw.common import files, progress
from logic2hw.common.output_folder import OutputFolder, sha256
from logic2hw.deploy.names import MODEL, is_for_editing
from logic2hw.deploy.report import FILE, Report
from logic2hw.errors import InputError


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keep other builds out of the folder. The lock is on its path, as it need not exist yet."""
    digest = sha256(os.fsencode(path.resolve()))[:32]
    lock = FileLock(Path(tempfile.gettempdir()) / f"logic2hw-{digest}.lock")
    try:
        lock.acquire(blocking=False)
    except Timeout as error:
        raise InputError("is in use by another build", "Wait for that, or choose another folder.", str(path)) from error
    try:
        yield
    finally:
        lock.release()


class Folder(OutputFolder):
    remedy = "Move it away, or choose another folder or --name."

    def __init__(self, path: Path, inputs: Iterable[Path | None]) -> None:
        super().__init__(path, inputs)
        self.examined: set[str] = set()  # the files that `read` has given to a check
        if (path / FILE).exists():
            report = Report.read(path)
            # A build that was interrupted may not have replaced a file yet.
            unreplaced = {name: known for name, known in report.earlier_files.items() if known == self.digest(name)}
            self.written = report.earlier_files | report.sha256 | unreplaced

    def write(self, report: Report, contents: dict[str, bytes]) -> Report:
        """Write the report and then the files, so that after an interruption they are still known as ours."""
        new = {name: content for name, content in contents.items() if not self.holds(name, content)}
        edited = [name for name in new if not self.is_free(name)]
        for name in edited:
            self._require_generated(name)
        for name in edited:
            self._set_aside(name)

        hashes = {name: sha256(content) for name, content in contents.items()}
        if MODEL in contents and not self.is_free(MODEL):  # the user's own copy of this very model
            del hashes[MODEL]
            self.written.pop(MODEL, None)
        listed = report.sha256 | hashes
        earlier = {
            name: known
            for name, known in self.written.items()
            if (name in new or name not in listed) and (self.path / name).exists()
        }
        report = replace(report, sha256=listed, earlier_files=earlier)
        files.write(self.path / FILE, report.to_bytes())
        for name, content in new.items():
            files.write(self.path / name, content)
        self.written |= hashes
        return replace(report, earlier_files={name: known for name, known in earlier.items() if name not in listed})

    def read(self, name: str) -> bytes:
        try:
            content = (self.path / name).read_bytes()
        except OSError as error:
            raise InputError(f"cannot be read ({error.strerror})", "Build it again.", str(self.path / name)) from error
        self.examined.add(name)
        return content

    def _require_generated(self, name: str) -> None:
        """Refuse to take the place of anything but generated code that has changed."""
        self.require_ours(name)
        if is_for_editing(name):
            cause = "has changed since logic2hw wrote it, and a build would lose that"
            raise InputError(cause, self.remedy, str(self.path / name))

    def _set_aside(self, name: str) -> None:
        endings = chain([""], (f"-{number}" for number in count(2)))
        places = (self.path / f"{name}.edited{ending}" for ending in endings)
        place = next(each for each in places if not os.path.lexists(each))
        (self.path / name).rename(place)
        progress.note(f"note: {name} had changed since it was built, and is kept as {place}.")
