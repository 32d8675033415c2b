"""The one way in which a fit reaches its rows: a function mapped over partitions, or summed over them."""

import operator
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import reduce
from typing import Any, Protocol

import numpy as np
import pandas as pd

STAYS_A_PARTITION = 50_000


class Partitions[Part](Protocol):
    """Stays in pieces, in this process or on a cluster. Functions and their arguments can be pickled."""

    def map[Result](self, function: Callable[..., Result], *arguments: Any) -> "Partitions[Result]":
        """`function(part, *arguments)` of each part. It may be kept, or worked out again at each use."""

    def total[Sum](self, function: Callable[..., Sum], *arguments: Any) -> Sum:
        """`function(part, *arguments)` of each part, added with `+` in an order that never varies."""


@dataclass(frozen=True)
class InMemory[Part](Partitions[Part]):
    """Partitions held here and worked on by a thread a core."""

    parts: Sequence[Part]

    def map[Result](self, function: Callable[..., Result], *arguments: Any) -> Partitions[Result]:
        return InMemory(list(self._results(function, arguments)))

    def total[Sum](self, function: Callable[..., Sum], *arguments: Any) -> Sum:
        return reduce(operator.add, self._results(function, arguments))

    def _results[Result](self, function: Callable[..., Result], arguments: tuple) -> Iterator[Result]:
        with ThreadPoolExecutor(os.cpu_count()) as threads:
            yield from threads.map(lambda part: function(part, *arguments), self.parts)


def partitioned(stays: pd.DataFrame | Partitions[pd.DataFrame]) -> Partitions[pd.DataFrame]:
    """A frame is cut by its size alone, not by the number of cores, so its sums round alike everywhere."""
    if not isinstance(stays, pd.DataFrame):
        return stays
    count = 1 if len(stays) < 10_000 else 2 * -(-len(stays) // (2 * STAYS_A_PARTITION))
    edges = np.linspace(0, len(stays), count + 1).astype(int)
    return InMemory([stays.iloc[edges[index] : edges[index + 1]] for index in range(count)])
