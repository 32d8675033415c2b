"""What the web server is made of, and the checks it passes before it listens."""

import logging
import os
import threading
import traceback
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import streamlit as st
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.routing import Route

from triage.errors import Refused, SignedOut, TriageError
from triage.services.accounts import start_serving
from triage.services.demo_folder import built_demo
from triage.services.refresh import keep_warm
from triage.web import downloads, session, sign_in
from triage.web.gate import Gate

LOOPBACK = ("127.0.0.1", "localhost", "::1")
SAFE_OPTIONS = {
    "browser.gatherUsageStats": False,
    "client.showErrorDetails": "none",
    "client.disableDataExport": True,
    "client.allowedOrigins": [],
    "logger.enableRich": False,
    "server.enableAgentApi": False,
    "server.enableStaticServing": False,
    "server.enableXsrfProtection": True,
    "server.baseUrlPath": "",
}


def prepare() -> None:
    """Open the workspace, or with none set the demo, and stop with a message if serving it is unsafe."""
    try:
        # Streamlit says nothing when it cannot find its config, and its defaults expose patient data.
        for option, safe in SAFE_OPTIONS.items():
            if st.get_option(option) != safe:
                raise TriageError(f"Streamlit's {option} must be {safe!r}. Remove whatever overrides it.")
        if not os.environ.get("TRIAGE_WORKSPACE"):
            os.environ["TRIAGE_WORKSPACE"] = str(built_demo(None))
        _check_address()
    except TriageError as error:
        raise SystemExit(f"Error: {error}") from None
    logging.setLogRecordFactory(_without_values)
    logging.getLogger("streamlit.error_util").addFilter(_is_a_fault)


def _check_address() -> None:
    workspace = session.server_operator().workspace
    local = st.get_option("server.address") in LOOPBACK
    if workspace.is_demo and (workspace.settings.public_url or not local):
        raise TriageError("Anyone can sign in to the demo, so it serves this machine only (127.0.0.1).")
    if not local and not session.behind_tls():
        raise TriageError(
            "Serving other machines needs TLS in front of Triage. Set public_url to its https address in "
            "the workspace's settings.toml."
        )


def _is_a_fault(record: logging.LogRecord) -> bool:
    """A user's mistake is explained on their page, and needs no line in the server's log."""
    return record.exc_text not in {kind.__name__ for kind in (TriageError, Refused, SignedOut)}


def _without_values(*args: Any, **kwargs: Any) -> logging.LogRecord:
    """Log where an error happened and its kind, but not its message, which may quote a patient's data."""
    record = logging.LogRecord(*args, **kwargs)
    if record.exc_info and (error := record.exc_info[1]):
        where = "" if isinstance(error, TriageError) else "".join(traceback.format_tb(error.__traceback__))
        record.exc_info, record.exc_text = None, f"{where}{type(error).__name__}"
        if record.args:
            record.msg, record.args = str(record.msg), ()
    return record


def routes() -> list[Route]:
    found = [
        Route("/sign-in", sign_in.with_password, methods=["GET", "POST"]),
        Route("/sign-in/demo", sign_in.to_demo, methods=["POST"]),
        Route("/welcome/{token}", sign_in.with_invitation, methods=["GET", "POST"]),
        Route("/download/{address}", downloads.fetch),
    ]
    if session.server_operator().workspace.settings.oidc:
        from triage.web import single_sign_on  # slow to import, and most workspaces do without

        found += single_sign_on.routes()
    return found


def middleware() -> list[Middleware]:
    return [
        Middleware(TrustedHostMiddleware, st.get_option("server.allowedHosts"), www_redirect=False),
        Middleware(Gate),
    ]


@asynccontextmanager
async def lifespan(_: object) -> AsyncIterator[None]:
    operator = session.server_operator()
    if token := start_serving(operator):
        link = session.link(f"http://127.0.0.1:{st.get_option('server.port')}", f"welcome/{token}")
        print(f"\n  Open this link to create the first account. It works once.\n  {link}\n", flush=True)
    stop = threading.Event()
    threading.Thread(target=keep_warm, args=(operator, stop), daemon=True).start()
    yield
    stop.set()
