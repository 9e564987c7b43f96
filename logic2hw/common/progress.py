"""Progress bars for long work. They are silent unless a caller asks for them with `shown`."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Timer

from logic2hw.common.wording import printable

_DELAY = 0.4  # seconds that work may take before its bar appears
_shown = ContextVar("shown", default=False)
_inside_task = ContextVar("inside_task", default=False)
_describe = ContextVar[Callable[[str], None] | None]("describe", default=None)


@contextmanager
def shown() -> Iterator[None]:
    """Show the progress of the work inside on stderr."""
    token = _shown.set(True)
    try:
        yield
    finally:
        _shown.reset(token)


def note(message: str) -> None:
    """Explain a wait, on a terminal or in a log."""
    if _shown.get():
        print(printable(message), file=sys.stderr)


def status(message: str) -> None:
    """Say how the work goes: beside its bar, or as a note where there is none."""
    (_describe.get() or note)(message)


@contextmanager
def task(description: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """A bar for one piece of work. Yields the function that advances it."""
    if _inside_task.get() or not (_shown.get() and sys.stderr.isatty()):
        yield lambda _: None
        return

    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress, TimeElapsedColumn

    columns = (*Progress.get_default_columns()[:-1], TimeElapsedColumn())
    bar = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    handle = bar.add_task(escape(printable(description)), total=total)
    timer = Timer(_DELAY, bar.start)
    timer.start()
    token = _inside_task.set(True)  # the steps of this work get no bars of their own
    describing = _describe.set(lambda text: bar.update(handle, description=escape(printable(f"{description}, {text}"))))
    try:
        yield lambda amount: bar.advance(handle, amount)
    finally:
        _inside_task.reset(token)
        _describe.reset(describing)
        timer.cancel()
        timer.join()
        if bar.live.is_started:
            bar.stop()
