"""The program: the command line, in a process that is its own."""

import gc

# Imports and circuits make millions of objects and hardly a cycle. At Python's default pace, looking for cycles takes a
# third of a command's time.
_OBJECTS_BETWEEN_COLLECTIONS = 200_000


def main() -> None:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    from logic2hw import cli

    try:
        cli.main()
    finally:
        gc.freeze()  # or Python would search them all once more as it exits


if __name__ == "__main__":
    main()
