"""One budget of cores, shared by worker threads and BLAS so that they never oversubscribe."""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from itertools import islice
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

from spdtool.work.cores import allocated_cores

T = TypeVar("T")
R = TypeVar("R")

_budget: ContextVar[int | None] = ContextVar("core_budget", default=None)


def core_budget() -> int:
    """How many cores the caller may use. Inside a worker it is one."""
    return _budget.get() or allocated_cores()


@contextmanager
def using_cores(count: int | None) -> Iterator[None]:
    """Use at most `count` cores inside the block; None means all that are allocated."""
    token = _budget.set(count and min(count, allocated_cores()))
    try:
        yield
    finally:
        _budget.reset(token)


@cache
def _blas(scipy_is_loaded: bool) -> list[Any]:
    # SciPy brings a BLAS of its own, so look again once it is imported.
    return ThreadpoolController().select(user_api="blas").lib_controllers


class _OneBlasThread:
    """Holds BLAS to one thread. The setting is process-wide, so the last to leave restores it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self.holders = 0
        self._before: list[tuple[Any, int]] = []

    def __enter__(self) -> None:
        with self._lock:
            if not self.holders:
                libraries = _blas("scipy.linalg" in sys.modules)
                self._before = [(blas, n) for blas in libraries if (n := blas.num_threads) != 1]
                for blas, _ in self._before:
                    blas.set_num_threads(1)
            self.holders += 1

    def __exit__(self, *failure: object) -> None:
        with self._lock:
            self.holders -= 1
            if not self.holders:
                for blas, count in self._before:
                    blas.set_num_threads(count)


one_blas_thread = _OneBlasThread()


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(allocated_cores(), "spdtool", initializer=_budget.set, initargs=(1,))


if hasattr(os, "register_at_fork"):  # a forked child inherits the pool but not its threads
    os.register_at_fork(after_in_child=_pool.cache_clear)


def in_threads(function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Map over threads, in order, with few items in flight and BLAS held to one thread."""
    cores = core_budget()
    with one_blas_thread:
        if cores == 1:
            yield from map(function, items)
            return
        ahead = 2 * cores if cores == allocated_cores() else cores
        submitted = (_pool().submit(function, item) for item in items)
        pending: deque[Future[R]] = deque(islice(submitted, ahead))
        try:
            while pending:
                result = pending.popleft().result()
                pending.extend(islice(submitted, 1))
                yield result
        finally:
            for future in pending:
                future.cancel()


def share_out(function: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """`list(in_threads(...))` for brief work: the caller works too, and no item wakes a thread."""
    if len(items) == 1:
        return [function(items[0])]
    waiting, results = deque(enumerate(items)), {}

    def work() -> None:
        try:
            while taken := _take(waiting):
                results[taken[0]] = function(taken[1])
        finally:
            waiting.clear()  # a failure stops the others

    with one_blas_thread:
        helpers = [_pool().submit(work) for _ in range(min(core_budget(), len(items)) - 1)]
        try:
            with using_cores(1):
                work()
        finally:
            failures = [helper.exception() for helper in helpers if not helper.cancel()]
    for failure in filter(None, failures):
        raise failure
    return [results[index] for index in range(len(items))]


def _take(waiting: deque[T]) -> T | None:
    try:
        return waiting.popleft()
    except IndexError:
        return None
