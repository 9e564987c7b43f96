"""What a worker does. Inputs arrive as bytes and results leave as bytes, so it needs no shared disk."""

import hashlib
import io
import json
import os
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from logic2hw.errors import ToolError

INPUTS = "inputs"
children: set["subprocess.Popen[str]"] = set()  # the steps that this process is running


def pack(path: Path, beside: Iterable[Path] = ()) -> tuple[str, bytes]:
    """A file or a folder as an archive, and where it lies once unpacked. That place is named for its content."""
    path = _plain(path)
    members = sorted(file for file in path.rglob("*") if file.is_file()) if path.is_dir() else [path]
    members += map(_plain, beside)
    contents = {file.relative_to(path.parent).as_posix(): file.read_bytes() for file in members}
    digests = [(name, hashlib.sha256(content).hexdigest()) for name, content in contents.items()]
    folder = f"{INPUTS}/{fingerprint(digests)}"
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as stream:
        for name, content in contents.items():
            stream.writestr(zipfile.ZipInfo(f"{folder}/{name}"), content)
    return f"{folder}/{path.name}", archive.getvalue()


def _plain(path: Path) -> Path:
    """An absolute path with no `..`. A link keeps its own name."""
    return Path(os.path.normpath(path.absolute()))


def fingerprint(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]


def run_point(commands: str, *archives: bytes) -> tuple[dict[str, Any], bytes | None]:
    """Run a JSON list of command lines. Returns what each printed, or why one failed, and the last model written."""
    record: dict[str, Any] = {}
    with tempfile.TemporaryDirectory(prefix="logic2hw-") as folder:
        for archive in archives:
            with zipfile.ZipFile(io.BytesIO(archive)) as stream:
                stream.extractall(folder)
        model = None
        for command in json.loads(commands):
            status, out, err = _run(command, folder)
            if status < 0:
                raise ToolError(f"{command[0]} was ended by signal {-status}", "It may have run out of memory.")
            if out.startswith("{"):
                record[command[0]] = json.loads(out)
            if status:
                lines = [line for line in err.splitlines() if line.strip() and not line.startswith(" ")]
                record["problem"] = f"{command[0]}: {lines[-1].removeprefix('error: ') if lines else 'failed'}"
                record["final"] = status == 1 and command[0] in record  # a result, which another try would repeat
                break
            if (written := Path(folder, f"{command[0]}.l2hw")).exists():
                model = written.read_bytes()
        return record, model


def _run(command: list[str], folder: str) -> tuple[int, str, str]:
    """A process of its own takes any option of the command line, and its crash costs no worker."""
    program, pipe = [sys.executable, "-P", "-m", "logic2hw", *command], subprocess.PIPE
    with subprocess.Popen(program, cwd=folder, stdout=pipe, stderr=pipe, text=True, errors="replace") as child:
        children.add(child)
        try:
            out, err = child.communicate()
        finally:
            children.discard(child)
    return child.returncode, out, err
