"""Work side by side that stops together."""

import os
import threading
from collections.abc import Callable, Sequence
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class Stopped(Exception):
    """The work was told to stop."""


class Stop:
    """A flag that long work looks at several times a second. It is also up when its parent is."""

    def __init__(self, parent: "Stop | None" = None) -> None:
        self._event = threading.Event()
        self._parent = parent

    def set(self) -> None:
        self._event.set()

    def is_set(self) -> bool:
        return self._event.is_set() or (self._parent is not None and self._parent.is_set())

    def check(self) -> None:
        if self.is_set():
            raise Stopped

    def sleep(self, seconds: float) -> None:
        while seconds > 0 and not self.is_set():
            self._event.wait(min(seconds, 0.1))
            seconds -= 0.1
        self.check()


def cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def meanwhile(work: Callable[[], Result]) -> Callable[[], Result]:
    """Start short work in a thread. Calling what is returned waits for its result, or raises its error."""
    from concurrent.futures import ThreadPoolExecutor

    pool = ThreadPoolExecutor(1)
    future = pool.submit(work)
    pool.shutdown(wait=False)
    return future.result


def side_by_side(
    work: Callable[[Item, Stop], Result], items: Sequence[Item], jobs: int, parent: Stop | None = None
) -> list[Result]:
    """`work` on each item, `jobs` at a time, with the results in order.

    On an error or Ctrl-C the rest is told to stop, and has cleaned up by the time that this raises.
    Only the main thread handles signals, so the work is never cut short in the middle of a step.
    """
    stop = Stop(parent)
    queue = iter(enumerate(items))
    results: dict[int, Result] = {}
    errors: list[BaseException] = []

    def worker(finished: threading.Event) -> None:
        try:
            for index, item in queue:
                stop.check()
                results[index] = work(item, stop)
        except BaseException as error:
            errors.append(error)
            stop.set()
        finally:
            finished.set()

    # Events, because a Thread.join that Ctrl-C interrupts takes the thread for finished.
    flags = [threading.Event() for _ in range(min(jobs, len(items)))]
    for flag in flags:
        threading.Thread(target=worker, args=(flag,)).start()
    while not all(flag.is_set() for flag in flags):
        try:
            for flag in flags:
                flag.wait(0.2)  # a signal that the kernel hands to another thread does not end a wait
        except KeyboardInterrupt as interrupt:
            errors.insert(0, interrupt)
            stop.set()
    if errors:
        raise errors[0]
    return [results[index] for index in range(len(items))]
