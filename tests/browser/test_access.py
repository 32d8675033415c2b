"""Who gets in, on real servers."""

import os
import re
import subprocess
import sys
import threading
from datetime import UTC, datetime, timedelta

import httpx
import oidc_provider_mock
import pytest
from playwright.sync_api import expect
from werkzeug.serving import make_server

from tests.driving import Server, enter_as, free_port, go_to, settle
from triage.services.accounts import change_account
from triage.services.audit_log import Search, search_log, verify_log
from triage.services.guard import Caller
from triage.store import accounts
from triage.store.workspace import open_workspace
from triage.web.gate import ATTEMPTS_A_MINUTE
from triage.web.navigation import PAGES

PASSWORD = "plum tree lantern"
CONNECT = """url => new Promise(done => {
    const socket = new WebSocket(url.replace('http', 'ws') + '/_stcore/stream', ['streamlit']);
    socket.onopen = () => done('open');
    socket.onerror = () => done('refused');
})"""


@pytest.fixture(scope="module")
def real(browser, tmp_path_factory):
    """A server on a real, empty workspace."""
    workspace = open_workspace(tmp_path_factory.mktemp("real"))
    with Server(workspace.root) as server:
        server.workspace, server.operator = workspace, Caller(workspace, os_user="ops")
        yield server


def choose_password(page):
    page.locator("[name=password]").fill(PASSWORD)
    page.get_by_label("The same again").fill(PASSWORD)
    page.get_by_role("button", name="Save and sign in").click()
    settle(page)


def test_from_the_first_link_to_a_colleague_signing_in_and_out(real, open_page, shot):
    first = open_page()
    first.goto(re.search(r"http\S+/welcome/\S+", real.output)[0])
    first.get_by_label("Account name").fill("first")
    choose_password(first)
    go_to(first, "Accounts")
    first.get_by_label("Account name").fill("colleague")
    first.get_by_role("button", name="Auditor").click()
    first.get_by_role("button", name="Add and make a link").click()
    link = first.locator("code").inner_text()

    colleague = open_page()
    colleague.goto(link)
    choose_password(colleague)
    expect(colleague).to_have_title("Fairness · Triage")
    colleague.reload()
    settle(colleague)
    assert "triage_sign_in" not in colleague.evaluate("document.cookie")
    colleague.get_by_role("button", name="colleague").click()
    colleague.get_by_role("button", name="Sign out").click()
    for password in ("wrong", PASSWORD):
        expect(colleague).to_have_title("Sign in · Triage")
        colleague.get_by_label("Account name").fill("colleague")
        colleague.get_by_label("Password").fill(password)
        colleague.get_by_role("button", name="Sign in").click()
    expect(colleague).to_have_title("Fairness · Triage")
    assert colleague.goto(link).status == 410


def test_after_a_restart_a_direct_link_gives_a_visitor_nothing(real, page, signed_in):
    auditor = signed_in(real.workspace, "auditor")
    real.stop()
    real.start()
    for entry in PAGES:
        page.goto(f"{real.url}/{entry.script}")
        assert page.url == f"{real.url}/sign-in"
    assert page.evaluate(CONNECT, real.url) == "refused"
    for path in ("media/x.csv", "_stcore/metrics", "_stcore/host-config", "download/x", "app/static/x"):
        assert httpx.get(f"{real.url}/{path}").status_code == 401
    enter_as(page, real, auditor)
    assert page.evaluate(CONNECT, real.url) == "open"


def test_other_sites_and_host_names_are_refused(real, signed_in):
    client = httpx.Client(
        base_url=real.url, cookies={"triage_sign_in": signed_in(real.workspace, "lead").token}
    )
    home = client.get("/")
    assert (home.status_code, home.headers["cache-control"]) == (200, "no-store")
    assert "default-src 'self'" in home.headers["content-security-policy"]
    assert client.get("/", headers={"origin": "http://127.0.0.1:1"}).status_code == 403
    assert client.get("/", headers={"host": "elsewhere.example"}).status_code == 400
    assert client.post("/sign-in/demo", data={"role": "admin"}).status_code == 401
    assert client.post("/sign-in", data={"name": "x" * 9000}).status_code == 413


def test_a_direct_link_outside_ones_role_is_refused_and_recorded(real, page, signed_in):
    enter_as(page, real, signed_in(real.workspace, "clinician", name="curious"))
    page.goto(f"{real.url}/accounts")
    expect(page.get_by_text("Your role may not manage accounts")).to_be_visible()
    refused = search_log(real.operator, search=Search(actor="curious", outcome="refused")).entries
    assert list(refused["action"]) == ["account.list"]


@pytest.mark.parametrize("ending", ["deactivated", "idle"])
def test_an_open_tab_clears_itself_when_its_sign_in_ends(real, page, signed_in, ending):
    admin = signed_in(real.workspace, "admin", name=ending)
    enter_as(page, real, admin)
    if ending == "deactivated":
        change_account(real.operator, name=ending, active=False)
    else:
        with real.workspace.transaction(changes=True) as db:
            accounts.keep_active(db, admin.token, datetime.now(UTC) - timedelta(minutes=16))
    expect(page).to_have_title("Sign in · Triage")


def test_a_download_belongs_to_the_person_who_asked(real, page, signed_in):
    owner, other = (signed_in(real.workspace, "auditor", name=name) for name in ("owner", "other"))
    enter_as(page, real, owner)
    go_to(page, "Governance")
    button = page.get_by_role("link", name="Export these entries")
    with page.expect_download() as download:
        button.click()
    assert ",owner,audit.search,done," in download.value.path().read_text()
    address = real.url + button.get_attribute("href")
    assert httpx.get(address, cookies={"triage_sign_in": other.token}).status_code == 404
    exports = search_log(real.operator, search=Search(actions=("audit.export",))).entries
    assert list(exports["actor"]) == ["owner"]


def test_a_flood_of_attempts_is_cut_short(real):
    with httpx.Client(base_url=real.url) as client:
        statuses = [client.get("/sign-in").status_code for _ in range(2 * ATTEMPTS_A_MINUTE + 1)]
    real.stop()
    real.start()
    assert statuses[0] == 200
    assert 429 in statuses


@pytest.fixture
def issuer(monkeypatch):
    """A real OpenID Connect provider on loopback, less the style sheet that its pages take from elsewhere."""
    monkeypatch.setenv("AUTHLIB_INSECURE_TRANSPORT", "1")
    people = [
        oidc_provider_mock.User(sub=name, claims={"preferred_username": name, "groups": [group]})
        for name, group in [("insider", "it"), ("outsider", "canteen")]
    ]
    provider = oidc_provider_mock.app(user_claims=people)

    @provider.after_request
    def without_outside_links(response):
        response.data = re.sub(rb"<link[^>]*>", b"", response.data)
        return response

    server = make_server("127.0.0.1", 0, provider, threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield f"http://127.0.0.1:{server.server_port}"
    server.shutdown()


@pytest.mark.parametrize("database", ["postgresql"])
def test_single_sign_on_is_shared_by_two_web_processes(new_folder, page, issuer):
    with (new_folder / "settings.toml").open("a") as settings:
        settings.write(
            f'[oidc]\nissuer = "{issuer}"\nclient_id = "triage"\nclient_secret = "secret"\n'
            'roles = { admin = ["it"] }\n'
        )
    with Server(new_folder) as one, Server(new_folder) as two:
        assert page.goto(f"{one.url}/sign-in/back?code=made-up&state=made-up").status == 401
        for name in ("outsider", "insider"):
            page.get_by_role("link", name="Use your hospital sign-in").click()
            page.get_by_role("button", name=name).click()
            if name == "outsider":
                expect(page.get_by_role("alert")).to_contain_text("no role")
        expect(page).to_have_title("Accounts · Triage")
        page.goto(two.url)
        expect(page.get_by_role("button", name="insider")).to_be_visible()
    assert verify_log(Caller(open_workspace(new_folder), os_user="ops")).intact


@pytest.mark.parametrize(
    ("flag", "says"),
    [("--client.showErrorDetails=full", "showErrorDetails"), ("--server.address=0.0.0.0", "needs TLS")],
)
def test_unsafe_settings_stop_the_server_before_it_listens(tmp_path, flag, says):
    command = [sys.executable, "-m", "streamlit", "run", "app.py", flag, f"--server.port={free_port()}"]
    environment = os.environ | {"TRIAGE_WORKSPACE": str(tmp_path)}
    ended = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=90)
    assert ended.returncode == 1
    assert says in ended.stderr
    assert "Traceback" not in ended.stderr
