"""C compilers: the host's, and Zig's for every other processor."""

import shutil
import sys
from pathlib import Path

from logic2hw.tools import process

LOG = "compiler.log"
STRICT = ["-std=c99", "-Wall", "-Wextra", "-Werror"]


def zig() -> list[str]:
    process.require_extra("ziglang", "edge")
    return [sys.executable, "-P", "-m", "ziglang"]


def host() -> list[str]:
    return [found] if (found := shutil.which("cc")) else [*zig(), "cc"]


def run(command: list[str], folder: Path) -> None:
    process.run_logged(command, folder, "the C compiler", LOG)
