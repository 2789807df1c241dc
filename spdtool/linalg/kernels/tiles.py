"""How kernels are compiled, and how matrices move between a stack and a tile."""

from collections.abc import Callable
from typing import Annotated, Any

from numba import njit, types
from numpy.typing import NDArray

from spdtool.linalg.kernels.lanes import gather, matrices, row, scatter, spread

Stack = Annotated[NDArray[Any], types.Array(types.float64, 3, "C", readonly=True)]
Output = Annotated[NDArray[Any], types.float64[:, :, ::1]]
Tile = Output
Indices = Annotated[NDArray[Any], types.intp[::1]]


def compiled(function: Callable[..., Any]) -> Any:
    """Compile for the annotated types, to code that allocates nothing and needs no Python."""
    plain = {int: types.intp, float: types.float64, bool: types.boolean}
    hints = [hint for name, hint in function.__annotations__.items() if name != "return"]
    signature = tuple(plain.get(hint) or hint.__metadata__[0] for hint in hints)
    return njit(
        [signature], error_model="numpy", no_cfunc_wrapper=True, no_cpython_wrapper=True, _nrt=False
    )(function)


@compiled
def load(x: Stack, picks: Indices, first: int, tile: Tile, transposed: bool) -> None:
    """Copy the lower triangles of x[picks[first:]]."""
    eight, size = matrices(x, picks, first), x.shape[1]
    for i in range(size):
        for j in range(i + 1):
            row(tile, j if transposed else i)[i if transposed else j] = gather(eight, i * size + j)


@compiled
def store(
    tile: Tile, transposed: bool, mirrored: bool, out: Output, picks: Indices, first: int
) -> None:
    """Write lower triangles to out[picks[first:]], with zeros or their mirror image above."""
    eight, size = matrices(out, picks, first), out.shape[1]
    for i in range(size):
        for j in range(i + 1):
            scatter(eight, i * size + j, row(tile, j)[i] if transposed else row(tile, i)[j])
        for j in range(i + 1, size):
            scatter(eight, i * size + j, row(tile, j)[i] if mirrored else spread(0.0))
