"""A triangular solve as a PyTensor operation. The fast route spends most of its time here.

The matrix is kept in single precision, each row up to its last entry that matters. So thousands of hospitals,
which share no stays, cost nothing between themselves.
"""

from collections.abc import Callable, Sequence

import numpy as np
import pytensor.tensor as pt
from pytensor.gradient import grad_undefined
from pytensor.graph import Apply, Op, Variable
from pytensor.link.numba.dispatch.basic import numba_njit, register_funcify_default_op_cache_key

# Rows are multiplied four at a time, over a width that fills the processor's vector registers.
_PANEL = 4
_ROUND_TO = 16


def pack(lower: np.ndarray, matters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The values of a strictly lower triangle, and where each panel of rows starts among them."""
    padded = np.pad(lower.astype(np.float32), ((0, -len(lower) % _PANEL), (0, _ROUND_TO)))
    panels = []
    for row in range(0, len(lower), _PANEL):
        width = np.flatnonzero(matters[row : row + _PANEL].any(axis=0)).max(initial=-1) + 1
        panels.append(padded[row : row + _PANEL, : width + -width % _ROUND_TO].ravel())
    return np.concatenate(panels), np.cumsum([0, *map(len, panels)])


def _downward(values: np.ndarray, starts: np.ndarray, free: np.ndarray, gain: np.ndarray) -> np.ndarray:
    """The `pull` that equals `L @ (free - gain * pull)`."""
    pull, step = np.empty(len(free)), np.zeros(len(free) + _ROUND_TO, np.float32)
    for panel in range(len(starts) - 1):
        at, top = starts[panel], _PANEL * panel
        width = (starts[panel + 1] - at) // _PANEL
        a, b, c, d = values[at:], values[at + width :], values[at + 2 * width :], values[at + 3 * width :]
        sum_a = sum_b = sum_c = sum_d = np.float32(0)
        for column in range(width):
            sum_a += a[column] * step[column]
            sum_b += b[column] * step[column]
            sum_c += c[column] * step[column]
            sum_d += d[column] * step[column]
        # The panel's own steps were still zero in those sums.
        for row in range(top, min(top + _PANEL, len(free))):
            total = (sum_a, sum_b, sum_c, sum_d)[row - top]
            for column in range(top, min(row, width)):
                total += a[(row - top) * width + column] * step[column]
            pull[row] = total
            step[row] = free[row] - gain[row] * total
    return pull


def _upward(values: np.ndarray, starts: np.ndarray, free: np.ndarray, gain: np.ndarray) -> np.ndarray:
    """The same with `L` transposed, which gives the gradient."""
    pull = np.empty(len(free))
    step, totals = np.zeros(len(free) + _PANEL, np.float32), np.zeros(len(free) + _ROUND_TO, np.float32)
    for panel in range(len(starts) - 2, -1, -1):
        at, top = starts[panel], _PANEL * panel
        width = (starts[panel + 1] - at) // _PANEL
        a, b, c, d = values[at:], values[at + width :], values[at + 2 * width :], values[at + 3 * width :]
        for row in range(min(top + _PANEL, len(free)) - 1, top - 1, -1):
            total = totals[row]
            if row < width:
                for later in range(row + 1, top + _PANEL):
                    total += a[(later - top) * width + row] * step[later]
            pull[row] = total
            step[row] = free[row] - gain[row] * total
        by_a, by_b, by_c, by_d = step[top], step[top + 1], step[top + 2], step[top + 3]
        for column in range(width):
            totals[column] += a[column] * by_a + b[column] * by_b + c[column] * by_c + d[column] * by_d
    return pull


class Pull(Op):
    """Called with the two arrays of `pack`, then `free` and `gain`."""

    __props__ = ("transposed",)

    def __init__(self, transposed: bool = False) -> None:
        self.transposed = transposed
        self.solve = _upward if transposed else _downward

    def make_node(self, *inputs: Variable) -> Apply:
        return Apply(self, inputs, [pt.dvector()])

    def perform(self, node: Apply, inputs: Sequence[np.ndarray], output_storage: list) -> None:
        output_storage[0][0] = self.solve(*inputs)

    def infer_shape(self, node: Apply, shapes: list[tuple]) -> list[tuple]:
        return [shapes[2]]

    def pullback(
        self, inputs: Sequence[Variable], outputs: Sequence[Variable], cotangents: Sequence[Variable]
    ) -> list[Variable]:
        values, starts, _, gain = inputs
        (by_free,) = Pull(not self.transposed).make_node(values, starts, cotangents[0], gain).outputs
        constants = [grad_undefined(self, index, inputs[index]) for index in (0, 1)]
        return [*constants, by_free, -pt.mul(outputs[0], by_free)]


@register_funcify_default_op_cache_key(Pull)
def _compiled(op: Pull, **context: object) -> tuple[Callable, int]:
    # The number is part of the key in PyTensor's disk cache: raise it whenever a solver changes.
    return numba_njit(op.solve), 2
