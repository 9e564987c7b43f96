"""Finding a program, starting it and collecting what it prints."""

import importlib.util
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TextIO

from logic2hw.common import progress
from logic2hw.errors import ToolError

Watcher = Callable[[str], None]  # sees each line as it is printed, and stops the program by raising


def require_extra(module: str, extra: str) -> None:
    if not importlib.util.find_spec(module):
        raise ToolError(
            f"the package {module} is not installed", f'From the source folder, run: pip install ".[{extra}]"'
        )


def installed(module: str, call: str, extra: str) -> list[str]:
    """The command for a tool that pip installed beside us, whether or not its script is on PATH."""
    require_extra(module.partition(".")[0], extra)
    return [sys.executable, "-P", "-c", f"import sys, {module}; sys.exit({module}.{call})"]


def on_path(name: str, package: str) -> str:
    if found := shutil.which(name):
        return found
    raise ToolError(f"{name} is not on PATH", f"Install it, as with: apt install {package}")


def run(
    command: list[str], folder: Path, title: str, log: TextIO | None = None, watch: Watcher | None = None
) -> tuple[int, list[str]]:
    """The exit status, and the lines of stdout and stderr."""
    printed = []
    with subprocess.Popen(
        command,
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    ) as child:
        try:
            with progress.task(f"Running {title}"):
                for line in child.stdout or ():
                    if line.startswith("Preparing to run"):
                        progress.note(f"{title} compiles itself on first use, which can take a minute or two.")
                    elif line.strip():
                        printed.append(line.rstrip())
                        if log:
                            print(printed[-1], file=log, flush=True)
                        if watch:
                            watch(line)
                return child.wait(), printed
        finally:
            child.kill()


def run_logged(command: list[str], folder: Path, title: str, log: str, watch: Watcher | None = None) -> list[str]:
    """Add what it prints to `log` in the folder, and raise its own error if it fails."""
    with (folder / log).open("a", encoding="utf-8") as stream:
        status, printed = run(command, folder, title, stream, watch)
    if status:
        errors = [line for line in printed if "error" in line.lower()] or printed[-1:] or [f"status {status}"]
        raise ToolError(f"{title} failed: {errors[0].strip().rstrip('.')}", "", log=log)
    return printed
