"""Partitions worked on by a Dask cluster."""

import hashlib
import operator
import pickle
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import TYPE_CHECKING, Any

from triage.errors import TriageError
from triage.inference.partitions import InMemory, Partitions

if TYPE_CHECKING:
    from distributed import Client

SECONDS_FOR_WORKERS = 60


@dataclass(frozen=True, repr=False)
class _Held:
    """Tells Dask how large a value is, so that it spills in time. Its log never shows the value."""

    value: Any

    def __sizeof__(self) -> int:
        arrays: list[pickle.PickleBuffer] = []
        rest = pickle.dumps(self.value, protocol=5, buffer_callback=arrays.append)
        return len(rest) + sum(memoryview(array).nbytes for array in arrays)

    def __add__(self, other: "_Held") -> "_Held":
        return _Held(self.value + other.value)


@dataclass(frozen=True)
class OnCluster[Part]:
    """Workers keep the parts, on disk if memory is short, and work out again any that a dead worker held."""

    client: "Client"
    parts: Sequence[Any]  # each a _Held, or the future of one

    def map[Result](self, function: Callable[..., Result], *arguments: Any) -> Partitions[Result]:
        return OnCluster(self.client, self._calls(function, arguments))

    def total[Sum](self, function: Callable[..., Sum], *arguments: Any) -> Sum:
        """Added first to last, as in one process, so that the sum rounds in exactly the same way."""
        whole = reduce(
            lambda so_far, part: self.client.submit(operator.add, so_far, part, pure=False, priority=1),
            self._calls(function, arguments),
        )
        return whole.result().value

    def _calls(self, function: Callable[..., Any], arguments: tuple) -> list[Any]:
        # The arguments travel once, and as a task: scattered data would be lost with the worker that held it.
        bound = self.client.submit(lambda: lambda part: _Held(function(part.value, *arguments)), pure=False)
        return self.client.map(
            operator.call, [bound] * len(self.parts), self.parts, key=function.__name__, pure=False
        )


@contextmanager
def spread[Part](parts: Sequence[Part], scheduler: str | None) -> Iterator[Partitions[Part]]:
    """The parts on the cluster whose scheduler is at this address, or with no address in this process."""
    if scheduler is None:
        yield InMemory(parts)
        return
    try:
        import dask
        from distributed import Client, KilledWorker
    except ModuleNotFoundError:
        raise TriageError(
            'A scheduler needs Dask. In your clone of Triage, run `pip install ".[dask]"`.'
        ) from None
    try:
        client = Client(scheduler, set_as_default=False)
    except (OSError, ValueError):
        raise TriageError(
            f"No Dask scheduler answers at {scheduler!r}. Check that it is running, and give its address "
            "as it prints it, such as tcp://HOST:8786."
        ) from None
    with client, dask.config.set({"distributed.admin.large-graph-warning-threshold": "1GB"}):
        _check_workers(client)
        try:
            yield OnCluster[Part](client, [_Held(part) for part in parts])
        except KilledWorker:
            raise TriageError(
                "Workers kept dying on one partition, usually for lack of memory. "
                "Make the partitions smaller, or give each worker more memory."
            ) from None


def _check_workers(client: "Client") -> None:
    try:
        client.wait_for_workers(1, timeout=SECONDS_FOR_WORKERS)
    except TimeoutError:
        raise TriageError("The scheduler has no workers. Start some with `dask worker`.") from None
    # Another version might add up a different model without a word. A worker with none answers with an error.
    if set(client.run(_code_checksum, on_error="return").values()) != {_code_checksum()}:
        raise TriageError("Some workers do not have this version of Triage. Install it on all of them.")


def _code_checksum() -> str:
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    return hashlib.sha256("".join(path.read_text("utf-8") for path in sources).encode()).hexdigest()
