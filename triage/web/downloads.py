"""Downloads that only the person who asked can fetch. Streamlit's own are open to anyone with the link."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass, field
from urllib.parse import quote
from weakref import WeakValueDictionary

import streamlit as st
from starlette.requests import Request
from starlette.responses import Response

from triage.errors import Refused, TriageError
from triage.services.guard import Caller
from triage.web import session
from triage.web.outer_pages import message_page


@dataclass
class _Download:
    owner: Caller
    make: Callable[[Caller], bytes]
    file_name: str
    address: str = field(default_factory=lambda: secrets.token_urlsafe(16))


# The tab's session state holds the only strong reference, so a download ends with its tab.
_waiting: WeakValueDictionary[str, _Download] = WeakValueDictionary()


def download(label: str, make: Callable[[Caller], bytes], file_name: str, *, key: str | None = None) -> None:
    """A button that calls `make`, a service, when it is pressed. Keep patients out of `file_name`."""
    held = st.session_state.setdefault(
        f"download {key or label}", _Download(session.caller(), make, file_name)
    )
    held.make, held.file_name = make, file_name
    _waiting[held.address] = held
    st.link_button(label, f"/download/{held.address}", icon=":material/download:")


def fetch(request: Request) -> Response:
    asker = session.caller_with(request.cookies)
    held = _waiting.get(request.path_params["address"])
    if held is None or held.owner != asker:
        return message_page("No such download", "Go back to its page and press the button again.", 404)
    try:
        content = held.make(asker)
    except TriageError as error:
        return message_page("Not downloaded", str(error), 403 if isinstance(error, Refused) else 400)
    disposition = f"attachment; filename*=UTF-8''{quote(held.file_name)}"
    return Response(content, 200, {"Content-Disposition": disposition}, "application/octet-stream")
