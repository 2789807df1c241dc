"""Work on a stack piece by piece, on threads, so that temporaries stay small."""

import math
import threading
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar
from functools import partial, reduce
from typing import Any, TypeVar

import numpy as np

from spdtool.linalg.arrays import Matrices, Reals, weighted_sum
from spdtool.work import in_threads, one_blas_thread, share_out, track

R = TypeVar("R")

LONG_JOB = 3e7
"""Entries in a stack that takes long enough to show progress."""

_MOST_ENTRIES = 2**16
_LEAST_ENTRIES = 2**13
_LANES = 8
_CALM_SIZES = range(26, 257)

_AS_IT_IS = nullcontext()
_in_piece: ContextVar[bool] = ContextVar("in_piece", default=False)


def calm_blas(size: int) -> AbstractContextManager[None]:
    """Hold BLAS to one thread at the sizes where it would start others, to no gain.

    Idle BLAS threads spin, and on a busy machine a call that waits for them is many times slower.
    """
    return one_blas_thread if size in _CALM_SIZES else _AS_IT_IS


def pieces(count: int, size: int, scale: int = 1) -> list[slice]:
    """Split `count` matrices of `size` rows into runs. The split ignores the number of cores.

    Light work asks for runs `scale` times as long, and is slower to be split at all.
    """
    entries = count * size * size // scale
    if entries < 2 * _LEAST_ENTRIES * scale:
        return [slice(0, count)] if count else []
    step = math.ceil(count / (2 * math.ceil(entries / (2 * _MOST_ENTRIES))))
    if count * scale >= 2 * _LANES and size <= 512:
        step = _LANES * math.ceil(step / _LANES)
    return [slice(start, min(start + step, count)) for start in range(0, count, step)]


def over_pieces(
    function: Callable[[slice], R], count: int, size: int, label: str = "Matrices", scale: int = 1
) -> Iterable[R]:
    """Apply `function` to each run of a stack, in order, with progress if the job is long."""
    runs = pieces(count, size, scale)
    if len(runs) < 2:
        with calm_blas(size):
            return [function(run) for run in runs]
    work = partial(_as_piece, function, np.geterr())
    if count * size**2 <= LONG_JOB:
        return share_out(work, runs)
    results = in_threads(work, runs)
    return track(results, label, len(runs)) if count * size**2 > LONG_JOB * scale else results


def over_stack(
    function: Callable[..., Any], *stacks: Matrices, label: str = "Matrices", scale: int = 1
) -> Any:
    """`function(*stacks)`, for a function that treats each matrix alone and broadcasts.

    It may return an array or a tuple of arrays, each with the stack's axes first.
    """
    size = 0
    for stack in stacks:
        if stack.ndim > 2:
            return _over_stack(function, stacks, label, scale)
        size = size or stack.shape[-1]
    if size not in _CALM_SIZES or one_blas_thread.holders:
        return function(*stacks)
    with one_blas_thread:
        return function(*stacks)


def _over_stack(
    function: Callable[..., Any], stacks: tuple[Matrices, ...], label: str, scale: int
) -> Any:
    shapes = {stack.shape[:-2] for stack in stacks if stack.ndim > 2}
    batch = shapes.pop() if len(shapes) == 1 else np.broadcast_shapes(*shapes) if shapes else ()
    count, size = math.prod(batch), max(stack.shape[-1] for stack in stacks)
    if count == 1 or _is_whole(count, size, scale):
        with calm_blas(size):
            return function(*stacks)
    outputs: list[Matrices] = []
    lock = threading.Lock()

    def work(run: slice) -> bool:
        result = function(*(_take(stack, batch, run) for stack in stacks))
        parts = result if isinstance(result, tuple) else (result,)
        with lock:
            if not outputs:
                outputs.extend(np.empty((count, *part.shape[1:]), part.dtype) for part in parts)
        for output, part in zip(outputs, parts, strict=True):
            output[run] = part
        return isinstance(result, tuple)

    [several] = deque(over_pieces(work, count, size, label, scale), maxlen=1)
    shaped = tuple(output.reshape(batch + output.shape[1:]) for output in outputs)
    return shaped if several else shaped[0]


def total(
    function: Callable[[slice], Matrices],
    count: int,
    size: int,
    label: str = "Matrices",
    scale: int = 1,
) -> Matrices:
    """The sum of `function` over the runs of a stack."""
    return reduce(np.add, over_pieces(function, count, size, label, scale))


def average(
    function: Callable[[Matrices], Matrices], x: Matrices, weights: Reals, scale: int = 1
) -> Matrices:
    """Σ wᵢ f(Xᵢ) over a stack (n, p, p), without holding all the f(Xᵢ)."""
    return total(
        lambda run: weighted_sum(function(x[run]), weights[run]), len(x), x.shape[-1], "Mean", scale
    )


def _is_whole(count: int, size: int, scale: int) -> bool:
    if _in_piece.get() and count <= max(_LANES, 2 * _MOST_ENTRIES * scale // size**2):
        return True
    return len(pieces(count, size, scale)) < 2


def _as_piece(function: Callable[[slice], R], errors: Any, run: slice) -> R:
    token = _in_piece.set(True)
    try:
        with np.errstate(**errors):  # a thread does not inherit them
            return function(run)
    finally:
        _in_piece.reset(token)


def _take(stack: Matrices, batch: tuple[int, ...], run: slice) -> Matrices:
    if math.prod(stack.shape[:-2]) == 1:
        return stack.reshape(stack.shape[-2:])
    if len(batch) == 1:
        return stack[run]
    places = np.unravel_index(np.arange(run.start, run.stop), batch)
    return np.broadcast_to(stack, batch + stack.shape[-2:])[places]
