"""Many clinicians at once: `python -m benchmarks.ward_round WORKSPACE [--clinicians 25] [--minutes 10]`.

Each has an account and a WebSocket to a real server, and speaks Streamlit's protocol as a browser does:
open the worklist, open a patient, decide. A time runs from the request to the end of the page's script.
Browsers are left out, because 25 of them would take the processors that the server is measured on.
Use a throwaway workspace, such as one kept by `benchmarks.everything`.
"""

import asyncio
import json
import random
import re
import time
from collections import Counter, defaultdict
from pathlib import Path

import click
import numpy as np
import psutil
from streamlit.proto.Alert_pb2 import Alert
from streamlit.proto.AppPage_pb2 import AppPage
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.asyncio.client import connect

from tests.clinic import set_policy
from tests.driving import Server, sign_in_as
from triage.services.guard import operator_at
from triage.services.refresh import refresh
from triage.store.workspace import open_workspace
from triage.web.navigation import WATCH_SECONDS

READING_SECONDS = 3, 12  # between one click and the next
FINISHED = ForwardMsg.FINISHED_SUCCESSFULLY, ForwardMsg.FINISHED_FRAGMENT_RUN_SUCCESSFULLY


class Tab:
    def __init__(self, socket, waits, errors):
        self.socket, self.waits, self.errors = socket, waits, errors
        self.page, self.watch, self.watched = AppPage(), "", time.monotonic()

    async def run(self, action, page, widget=None, fragment=""):
        """Ask for a run of the script, and give the elements that it drew."""
        request = BackMsg()
        if page == self.page.url_pathname:
            request.rerun_script.page_script_hash = self.page.page_script_hash
        else:
            request.rerun_script.page_name = page
        request.rerun_script.fragment_id = fragment
        if widget:
            request.rerun_script.widget_states.widgets.add(**widget)
        began, drawn = time.perf_counter(), []
        await self.socket.send(request.SerializeToString())
        while True:
            message = ForwardMsg.FromString(await self.socket.recv())
            match message.WhichOneof("type"):
                case "delta":
                    drawn.append(message.delta.new_element)
                case "navigation":
                    shown = message.navigation.page_script_hash
                    self.page = next(p for p in message.navigation.app_pages if p.page_script_hash == shown)
                case "auto_rerun":
                    self.watch = message.auto_rerun.fragment_id
                case "script_finished" if message.script_finished in FINISHED:
                    break
        self.waits[action].append(time.perf_counter() - began)
        self.errors.update(
            e.alert.body for e in drawn if e.HasField("alert") and e.alert.format == Alert.ERROR
        )
        return drawn

    async def read(self, page, chance):
        await asyncio.sleep(chance.uniform(*READING_SECONDS))
        if time.monotonic() - self.watched > WATCH_SECONDS:
            self.watched = time.monotonic()
            await self.run("check the sign-in", page, fragment=self.watch)


async def clinician(server, token, number, everyone, until, waits, errors):
    chance = random.Random(number)
    await asyncio.sleep(chance.uniform(0, READING_SECONDS[1]))
    address, cookie = f"{server.url.replace('http', 'ws')}/_stcore/stream", f"triage_sign_in={token}"
    options = {"subprotocols": ["streamlit"], "additional_headers": {"Cookie": cookie}, "max_size": None}
    async with connect(address, proxy=None, **options) as socket:
        tab = Tab(socket, waits, errors)
        while time.monotonic() < until:
            drawn = await tab.run("open the worklist", "worklist")
            table = next(e.bidi_component for e in drawn if e.HasField("bidi_component"))
            stays = re.findall(r'data-stay="([^"]+)"', json.loads(table.json))
            await tab.read("worklist", chance)
            click_ = json.dumps([{"event": "opened", "value": stays[number % len(stays)]}])
            trigger = {"id": f"$$STREAMLIT_INTERNAL_KEY_{table.id}__events", "json_trigger_value": click_}
            drawn = await tab.run("open a patient", "worklist", trigger)
            assert any(e.page_link.label == "Back to the list" for e in drawn), "The patient did not open."
            await tab.read("patient", chance)
            # People who share a row would refuse each other's decisions, so only its first decides.
            buttons = [e.button for e in drawn if e.HasField("button") and not e.button.disabled]
            offer = [b for b in buttons if b.label == "Offer support"]
            if offer and everyone.setdefault(stays[number % len(stays)], number) == number:
                await tab.run("decide", "patient", {"id": offer[0].id, "trigger_value": True})
                await tab.read("patient", chance)


async def ward_round(server, tokens, minutes):
    waits, errors, everyone, memory = defaultdict(list), Counter(), {}, []
    until, process = time.monotonic() + 60 * minutes, psutil.Process(server.process.pid)
    async with asyncio.TaskGroup() as group:
        for number, token in enumerate(tokens):
            group.create_task(clinician(server, token, number, everyone, until, waits, errors))
        for _ in range(10):
            await asyncio.sleep(6 * minutes)
            memory.append(process.memory_info().rss / 2**20)
    return waits, errors, memory


@click.command(help=__doc__)
@click.argument("root", metavar="WORKSPACE", type=click.Path(exists=True, path_type=Path))
@click.option("--clinicians", default=25)
@click.option("--minutes", default=10.0)
def main(root: Path, clinicians: int, minutes: float) -> None:
    workspace = open_workspace(root)
    if not workspace.is_demo:
        raise click.UsageError("This records decisions, so it runs only on simulated patients.")
    set_policy(workspace, default_places=7_000)  # or the day's places run out, and the list to review empties
    refresh(operator_at(root))
    tokens = [sign_in_as(workspace, "clinician", name=f"clinician-{n}").token for n in range(clinicians)]
    with Server(root) as server:
        waits, errors, memory = asyncio.run(ward_round(server, tokens, minutes))
    print(f"{'seconds':20}{'times':>7}{'median':>8}{'p95':>8}{'worst':>8}")
    for action, times in waits.items():
        print(f"{action:20}{len(times):7}", *(f"{t:7.2f}" for t in np.quantile(times, [0.5, 0.95, 1])))
    print("Server's memory at each tenth of the run, MB:", " ".join(f"{mb:.0f}" for mb in memory))
    print("Errors:", dict(errors) or "none")


if __name__ == "__main__":
    main()
