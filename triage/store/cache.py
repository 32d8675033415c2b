"""Results that can be worked out again, kept in memory and on disk so that pages open at once.

All users share the cache, so only a service reads it, beneath the permission check and the audit write.
It is never backed up or exchanged, and a file is unpickled only if this workspace's key signed it.
"""

import functools
import hashlib
import hmac
import pickle
import threading
from collections import defaultdict
from collections.abc import Callable, Hashable
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

from cachetools import LRUCache

from triage.whole_file import write_whole

SIGNATURE_BYTES = 32


@functools.cache
def _code_version() -> str:
    """Changes with any upgrade, so that a result never outlives the code that made it."""
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    return repr([[path.stat().st_mtime_ns for path in sources], version("pandas"), version("numpy")])


class Cache:
    def __init__(self, folder: Path, key: bytes) -> None:
        self._folder = folder
        self._key = hmac.digest(key, b"cache", "sha256")
        self._memory: dict[str, LRUCache[Hashable, Any]] = {}
        self._lock = threading.Lock()
        self._computing: defaultdict[str, threading.RLock] = defaultdict(threading.RLock)

    def get[T](
        self, name: str, key: Hashable, compute: Callable[[], T], *, keep: int = 2, disk: bool = True
    ) -> T:
        """The result for `key`, which must name all it depends on and have a stable `repr`.

        The last `keep` results of each `name` are kept. Callers share them and must not change them.
        """
        with self._lock:
            memory = self._memory.setdefault(name, LRUCache(keep))
            if key in memory:
                return memory[key]
            computing = self._computing[name]
        # Many people asking at once wait for one computation.
        with computing:
            with self._lock:
                if key in memory:
                    return memory[key]
            result = self._through_disk(name, key, compute, keep) if disk else compute()
            with self._lock:
                memory[key] = result
            return result

    def _through_disk[T](self, name: str, key: Hashable, compute: Callable[[], T], keep: int) -> T:
        path = self._folder / f"{name}.{hashlib.sha256(repr((key, _code_version())).encode()).hexdigest()}"
        with suppress(FileNotFoundError):
            signed = memoryview(path.read_bytes())
            if hmac.compare_digest(signed[:SIGNATURE_BYTES], self._sign(signed[SIGNATURE_BYTES:])):
                return pickle.loads(signed[SIGNATURE_BYTES:])
        result = compute()
        content = pickle.dumps(result)
        # A full disk, or another process clearing the same files, only costs time.
        with suppress(OSError):
            write_whole(path, self._sign(content) + content)
            by_age = sorted(self._folder.glob(f"{name}.{'?' * 64}"), key=lambda p: p.stat().st_mtime_ns)
            for old in by_age[:-keep]:
                old.unlink()
        return result

    def _sign(self, content: bytes | memoryview) -> bytes:
        return hmac.digest(self._key, content, "sha256")
