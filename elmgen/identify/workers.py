"""Jobs on all cores, with the same results however they are spread."""

import signal
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import TypeVar

from joblib import Parallel, delayed
from threadpoolctl import ThreadpoolController

Result = TypeVar("Result")
Progress = Callable[[str, int, int], None]
"""Takes the stage's name, and how many of how many jobs are done."""


def no_progress(stage: str, done: int, total: int) -> None:
    pass


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def on_one_thread(job: Callable[[], Result]) -> Result:
    """The order of a threaded sum, and so its last bit, would depend on the number of cores."""
    with _thread_pools().limit(limits=1):
        return job()


def spread(jobs: Sequence[Callable[[], Result]], stage: str, progress: Progress) -> Iterator[Result]:
    """The results in order. `joblib.parallel_config` chooses another back end, such as Dask."""
    progress(stage, 0, len(jobs))
    # Ctrl-C reaches the whole process group, and it is for the parent to decide what stops.
    pool = Parallel(
        -1, return_as="generator", initializer=signal.signal, initargs=(signal.SIGINT, signal.SIG_IGN)
    )
    for done, result in enumerate(pool(delayed(on_one_thread)(job) for job in jobs), 1):
        progress(stage, done, len(jobs))
        yield result
