"""Crashes under real work, on SQLite and PostgreSQL: `python -m benchmarks.durability`, as root.

It stops at the first lost decision, broken chain, partial import or half-written model.
"""

import random
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import click

from tests import crashing
from tests.crashing import assert_whole, deciding, fitting, importing
from triage.services.backups import back_up
from triage.services.demo import build_demo
from triage.services.guard import operator_at

# How often each is killed in ten, and the seconds over which the kills are spread.
WORK = {deciding: (6, 0.6), importing: (3, 4.0), fitting: (1, 6.0)}
SAVING_SECONDS = 0.8
FAULTS = 5


@click.command(help=__doc__)
@click.option("--kills", default=200)
def main(kills: int) -> None:
    chance, faults, confirmations = random.Random(0), Counter(), Counter()

    def check(fault, workspace, work, confirmed):
        assert_whole(workspace, work, confirmed)
        key = fault, workspace.engine.name, work.__name__
        faults[key] += 1
        confirmations[key] += len(confirmed)

    with tempfile.TemporaryDirectory() as name, crashing.own_postgres() as (url, restart):
        folder, backup = Path(name), Path(name, "demo.zip")
        build_demo(folder / "demo", stays=4000, with_activity=False)
        back_up(operator_at(folder / "demo"), out=backup)
        for each in ("postgresql", "disk"):
            (folder / each).mkdir()
        (folder / "postgresql" / "settings.toml").write_text(f'database = "{url}"')
        sqlite, postgres = (crashing.real_copy(backup, folder / each) for each in ("sqlite", "postgresql"))

        turns = [work for work, (often, _) in WORK.items() for _ in range(often * kills // 10)]
        for seed, work in enumerate(turns):
            workspace = (sqlite, postgres)[seed // 2 % 2]
            after = chance.uniform(0, SAVING_SECONDS if work is fitting and seed % 2 else WORK[work][1])
            check(
                "kill -9",
                workspace,
                work,
                crashing.killed_during(workspace.root, work, after=after, seed=seed),
            )

        with ThreadPoolExecutor() as pool:
            for _ in range(FAULTS):
                confirmed = crashing.decide_through_a_restart(
                    postgres, restart, pool, after=chance.uniform(1, 2)
                )
                check("database crash", postgres, deciding, confirmed)

        with crashing.small_disk(folder / "disk", 200) as disk:
            workspace = crashing.real_copy(backup, disk / "workspace")
            for seed, work in enumerate([deciding] * FAULTS + [importing] * FAULTS + [fitting]):
                with crashing.filled(disk, leaving=chance.randrange(200_000, 800_000)):
                    confirmed = crashing.until_it_fails(workspace, work, seed=seed)
                check("full disk", workspace, work, confirmed)

    print(f"{'fault':16}{'database':12}{'during':11}{'times':>6}{'confirmed and kept':>20}")
    for (fault, database, work), times in faults.items():
        print(f"{fault:16}{database:12}{work:11}{times:6}{confirmations[fault, database, work]:20}")


if __name__ == "__main__":
    main()
