"""A build folder, in which only the files that a build wrote are ever replaced."""

import hashlib
import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from filelock import FileLock, Timeout

from logic2hw import files
from logic2hw.deploy.report import FILE, Report
from logic2hw.errors import InputError


@contextmanager
def held(path: Path) -> Iterator[None]:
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
        self.path, self._inputs = path, list(inputs)
        self._ours = set(Report.read(path).files) if (path / FILE).exists() else set()

    def is_free(self, name: str) -> bool:
        """Whether writing or removing this file loses nothing of the user's."""
        file = self.path / name
        if file.is_symlink() or files.same_file(file, self._inputs):
            return False
        return name in self._ours or not file.exists()

    def write(self, report: Report, contents: dict[str, bytes]) -> Report:
        """Write the report and then the files, so that after an interruption they are still known as ours."""
        changed = {name: content for name, content in contents.items() if not self._holds(name, content)}
        for name in changed:
            files.keep_inputs(self.path / name, self._inputs)
            if not self.is_free(name):
                remedy = "Move it away, or choose another folder or --name."
                raise InputError("is in the way, and logic2hw did not write it", remedy, str(self.path / name))
        self._ours |= changed.keys()
        report = replace(
            report, files=sorted(name for name in self._ours if name in changed or (self.path / name).exists())
        )
        files.write(self.path / FILE, report.to_bytes())
        for name, content in changed.items():
            files.write(self.path / name, content)
        return report

    def read(self, name: str) -> bytes:
        try:
            return (self.path / name).read_bytes()
        except OSError as error:
            raise InputError(f"cannot be read ({error.strerror})", "Build it again.", str(self.path / name)) from error

    def remove(self, name: str) -> None:
        if self.is_free(name):
            (self.path / name).unlink(missing_ok=True)

    def _holds(self, name: str, content: bytes) -> bool:
        file = self.path / name
        return file.is_file() and file.stat().st_size == len(content) and file.read_bytes() == content
