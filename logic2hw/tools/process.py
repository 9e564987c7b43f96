"""Starting a program and collecting what it prints."""

import subprocess
import sys
from pathlib import Path

from logic2hw import progress


def yowasp(module: str, function: str) -> list[str]:
    """The command for a tool that pip installed beside us, whether or not its script is on PATH."""
    return [sys.executable, "-P", "-c", f"import sys, {module}; sys.exit({module}.{function}(sys.argv[1:]))"]


def run(command: list[str], folder: Path, title: str) -> tuple[int, list[str]]:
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
                return child.wait(), printed
        finally:
            child.kill()
