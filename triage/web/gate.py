"""The gate in front of every request, the WebSocket and Streamlit's own routes included."""

from urllib.parse import urlsplit

from cachetools import TTLCache
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from triage.errors import TriageError
from triage.services.guard import who_is
from triage.web import session
from triage.web.outer_pages import message_page

# Per address. A ward shares one at a change of shift, so this is far above any one person's needs.
ATTEMPTS_A_MINUTE = 120
LARGEST_FORM = 8192

_ENTRANCES = ("/sign-in", "/welcome/")
_PROGRAM_FILES = "/static/"  # Streamlit's own scripts and fonts, the same for everyone
_HEADERS = {
    # Whatever gets onto a page, the browser asks no other host for anything.
    "Content-Security-Policy": (
        "default-src 'self' data: blob:; script-src 'self' 'unsafe-inline' 'wasm-unsafe-eval' blob:; "
        "style-src 'self' 'unsafe-inline'; object-src 'none'; base-uri 'self'; form-action 'self'; "
        "frame-ancestors 'none'"
    ),
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Gate:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._attempts: TTLCache[str, list[int]] = TTLCache(maxsize=10_000, ttl=60)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                if not scope["path"].startswith(_PROGRAM_FILES):
                    headers["Cache-Control"] = "no-store"
            await send(message)

        refusal = await self._refusal(HTTPConnection(scope))
        if refusal and scope["type"] == "websocket":
            return await WebSocketClose(1008)(scope, receive, send)
        return await (refusal or self._app)(scope, receive, send_with_headers)

    async def _refusal(self, request: HTTPConnection) -> Response | None:
        path, origin = request.scope["path"], request.headers.get("origin")
        # The whole host and port: Streamlit's own check lets in any port on this machine.
        if origin is not None and urlsplit(origin).netloc != request.headers.get("host"):
            return message_page("Refused", "This request came from another site.", 403)
        if path.startswith(_ENTRANCES):
            return self._too_much(request)
        if path.startswith(_PROGRAM_FILES) or path == "/_stcore/health":
            return None
        try:
            if await run_in_threadpool(who_is, session.caller_with(request.cookies)):
                return None
        except TriageError:
            return message_page("Not available", "The database is not answering. Try again shortly.", 503)
        if "text/html" in request.headers.get("accept", ""):
            return RedirectResponse("/sign-in", 303)
        return message_page("Sign in first", "This is only for people who are signed in.", 401)

    def _too_much(self, request: HTTPConnection) -> Response | None:
        """Limit what a visitor can make the server hash, parse and write to the audit log."""
        if request.scope["type"] == "websocket":
            return Response(status_code=403)
        length = request.headers.get("content-length", "0")
        if "transfer-encoding" in request.headers or int(length) > LARGEST_FORM:
            return message_page("Refused", "That is too long for a name and a password.", 413)
        attempts = self._attempts.setdefault(request.client.host if request.client else "", [0])
        attempts[0] += 1
        if attempts[0] > ATTEMPTS_A_MINUTE:
            return message_page("Too many attempts", "Wait a minute, then try again.", 429)
        return None
