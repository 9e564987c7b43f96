"""The program: the command line, in a process that is its own."""

import gc
import io
import signal
import sys

# Imports and circuits make millions of objects and hardly a cycle. At Python's default pace, looking for cycles takes a
# third of a command's time.
_OBJECTS_BETWEEN_COLLECTIONS = 200_000


def _unwind(number: int, frame: object) -> None:
    """Exit by an exception, which removes drafts and stops the tools that are running. A second signal kills."""
    signal.signal(number, signal.SIG_DFL)
    raise SystemExit(128 + number)


def main() -> None:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    for number in signal.Signals:
        if number.name in ("SIGTERM", "SIGHUP") and signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, _unwind)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a user's names may not fit the terminal's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    from logic2hw import cli

    try:
        cli.main()
    finally:
        gc.freeze()  # or Python would search them all once more as it exits


if __name__ == "__main__":
    main()
