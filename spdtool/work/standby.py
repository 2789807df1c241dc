"""Processes that import a slow library while the caller works, and then take over its tasks."""

import gc
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from importlib import import_module
from multiprocessing.connection import Connection, Pipe
from queue import SimpleQueue
from typing import Any, NoReturn, TypeVar

from spdtool.errors import SpdtoolError
from spdtool.work.cores import enforced_cores
from spdtool.work.threads import core_budget, one_blas_thread, using_cores

R = TypeVar("R")
S = TypeVar("S")

_MOST_HELPERS = 4

_helpers: ContextVar["_Helpers | None"] = ContextVar("helpers", default=None)


@contextmanager
def standing_by(module: str) -> Iterator[None]:
    """Keep helpers that have imported `module`. Leaving the block waits for their tasks.

    There are none where forking is unsafe, or where they could use a core beyond the budget.
    """
    helpers = None
    can_fork = sys.platform == "linux" and threading.active_count() == 1
    if can_fork and core_budget() == enforced_cores() > 1:
        with suppress(OSError):
            helpers = _Helpers(module, min(core_budget(), _MOST_HELPERS))
    token = _helpers.set(helpers)
    try:
        yield
    finally:
        _helpers.reset(token)
        if helpers:
            helpers.close()
    for task in helpers.tasks if helpers else ():
        task.result()


def hand_over(task: Callable[[], R], then: Callable[[R], S], here: bool = False) -> Future[S]:
    """`then(task())`, with the picklable task on a helper if there is one, and not `here`."""
    if (helpers := _helpers.get()) and not here:
        return helpers.submit(task, then)
    done: Future[S] = Future()
    done.set_result(then(task()))
    return done


class _Helpers:
    def __init__(self, module: str, count: int) -> None:
        ours, theirs = zip(*(Pipe() for _ in range(count)), strict=True)
        self._first = os.fork()
        for connection in theirs if self._first else ours:
            connection.close()
        if not self._first:
            _serve(module, list(theirs))
        self.tasks: list[Future[Any]] = []
        self._threads = ThreadPoolExecutor(count)
        self._connections, self._idle = ours, SimpleQueue[Connection]()
        for connection in ours:
            self._idle.put(connection)

    def submit(self, task: Callable[[], R], then: Callable[[R], S]) -> Future[S]:
        def see_through() -> S:
            with using_cores(1):
                return then(self._call(task))

        self.tasks.append(future := self._threads.submit(see_through))
        return future

    def close(self) -> None:
        self._threads.shutdown()
        for connection in self._connections:
            connection.close()
        os.kill(self._first, signal.SIGKILL)  # it may still be importing
        os.waitpid(self._first, 0)

    def _call(self, task: Callable[[], R]) -> R:
        connection = self._idle.get()
        try:
            connection.send(task)
            result, failure = connection.recv()
        except (EOFError, OSError) as error:
            raise SpdtoolError(
                "a helper process was killed.", "allow more memory, or run again with --jobs 1."
            ) from error
        finally:
            self._idle.put(connection)
        if failure:
            raise failure
        return result


def _serve(module: str, connections: list[Connection]) -> NoReturn:
    """Import once, become one process per connection, and work until the other end is closed."""
    try:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # the caller decides when to stop
        gc.disable()  # garbage waits for the pause after each task
        import_module(module)
        gc.freeze()
        while len(connections) > 1 and os.fork():
            connections.pop().close()
        own = connections.pop()
        for other in connections:
            other.close()
        with using_cores(1), one_blas_thread:
            while True:
                own.send(_outcome(own.recv()))
                gc.collect()
    finally:
        os._exit(0)


def _outcome(task: Callable[[], Any]) -> tuple[Any, Exception | None]:
    try:
        return task(), None
    except Exception as failure:
        return None, failure
