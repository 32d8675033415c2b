"""The time and memory that `triage import` takes: at first, and for the next night's full extract.

python -m benchmarks.importing [STAYS ...]
"""

import os
import subprocess
import sys
import tempfile
import time
from datetime import date
from pathlib import Path

from triage.cohort.simulation import simulate


def run(*arguments: object) -> tuple[float, float, float]:
    """Seconds, CPU seconds and peak gigabytes of one command."""
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"Failed: {arguments}")
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e6


def write_nights(stays: int, folder: Path) -> None:
    extract = simulate(stays=stays, seed=1, end=date.today())
    extract.iloc[: -stays // 1000].to_csv(folder / "first.csv", index=False)
    extract.to_csv(folder / "next.csv", index=False)


def main(sizes: list[int]) -> None:
    print(f"{'stays':>10} {'import':<6} {'seconds':>8} {'CPU':>6} {'GB':>5} {'× pandas.read_csv':>18}")
    for stays in sizes:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            # In a process of its own, because a child's peak memory starts from its parent's.
            writing = f"import benchmarks.importing as b; b.write_nights({stays}, b.Path({name!r}))"
            run("-c", writing)
            baseline = run("-c", "import pandas, sys; pandas.read_csv(sys.argv[1])", folder / "next.csv")[1]
            for night in ("first", "next"):
                options = ["--mapping", "demo", "--workspace", folder / "workspace"]
                seconds, cpu, peak = run("-m", "triage.cli", "import", folder / f"{night}.csv", *options)
                figures = f"{seconds:>8.1f} {cpu:>6.1f} {peak:>5.2f} {cpu / baseline:>18.1f}"
                print(f"{stays:>10,} {night:<6} {figures}")


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or [100_000, 1_000_000])
