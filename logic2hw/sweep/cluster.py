"""Running points on Dask distributed."""

import json
import logging
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from logic2hw.common import progress
from logic2hw.common.cores import cores
from logic2hw.errors import InputError
from logic2hw.sweep import work
from logic2hw.tools.process import require_extra

_CONNECT_SECONDS = 10
_RETRIES = 2
_LOOPBACK = "127.0.0.1"


@contextmanager
def connected(scheduler: str | None, workers: int | None) -> Iterator[Any]:
    """A client of that scheduler, or of a local cluster that listens on loopback alone."""
    require_extra("distributed", "cluster")
    from distributed import Client

    with ExitStack() as stack:
        place = scheduler or stack.enter_context(_local(workers or cores()))
        try:
            client = Client(place, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            remedy = "Give the address that `dask scheduler` printed, such as tcp://127.0.0.1:8786."
            raise InputError(f"no scheduler answers there ({error})", remedy, scheduler) from error
        with client:
            if not client.nthreads():
                progress.note("note: the scheduler has no workers yet; waiting for one")
            yield client


@contextmanager
def _local(workers: int) -> Iterator[Any]:
    """One worker with a thread for each point at a time: the work itself is in the threads' child processes."""
    from distributed import LocalCluster

    with (
        tempfile.TemporaryDirectory(prefix="logic2hw-") as scratch,
        LocalCluster(
            n_workers=1,
            threads_per_worker=workers,
            processes=False,
            protocol="tcp://",
            host=_LOOPBACK,
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": f"{_LOOPBACK}:0"},
            memory_limit=0,
            local_directory=scratch,
            silence_logs=logging.CRITICAL,
        ) as cluster,
    ):
        try:
            yield cluster
        finally:
            for child in list(work.children):
                child.kill()


def run_points(
    client: Any, jobs: dict[str, list[list[str]]], archives: dict[str, bytes]
) -> Iterator[tuple[str, dict[str, Any], bytes | None]]:
    """Each job's key, record and model, as they finish. `archives` are by the place that commands name."""
    from distributed import as_completed

    # The scheduler holds a task's arguments, so an input outlives the workers that it was sent to.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        sent = {place: client.submit(bytes, archive) for place, archive in archives.items()}
    keys = {}
    for key, commands in jobs.items():
        named = {part for command in commands for word in command for part in (word, word.partition("=")[2])}
        needed = [archive for place, archive in sent.items() if place in named]
        keys[client.submit(work.run_point, json.dumps(commands), *needed, retries=_RETRIES, pure=False)] = key
    for future in as_completed(list(keys), loop=client.loop):
        try:
            record, model = future.result()
        except Exception as error:  # whatever a worker raised, or the loss of the scheduler
            record, model = {"problem": f"{type(error).__name__}: {error}", "final": False}, None
        yield keys[future], record, model
        future.release()
