"""The routes that turn a password, a one-time link or an identity provider's word into a sign-in cookie."""

import functools
from collections.abc import Callable

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from triage.errors import TriageError
from triage.roles import Role
from triage.services import sign_in
from triage.services.permissions import ROLE_NAMES
from triage.web import session
from triage.web.outer_pages import message_page, outer_page

_QUESTIONS = {
    Role.CLINICIAN: "Whom do I offer support today, and why them?",
    Role.LEAD: "How many places are worth paying for?",
    Role.ANALYST: "Is the data sound, and the model fit to use?",
    Role.AUDITOR: "Is it fair, and who saw or decided what?",
    Role.ADMIN: "Who may sign in?",
}


def sign_in_page(error: str = "", name: str = "") -> Response:
    workspace = session.server_operator().workspace
    roles = [(role, ROLE_NAMES[role], _QUESTIONS[role]) for role in Role] if workspace.is_demo else []
    values = {"error": error, "name": name, "demo_roles": roles, "provider": workspace.settings.oidc}
    return outer_page("sign_in.html", "Sign in", 401 if error else 200, **values)


async def admit(
    request: Request, get_token: Callable[..., str], refuse: Callable[[str], Response]
) -> Response:
    """Call a sign-in service, and set its token as the cookie or show why not."""
    try:
        token = await run_in_threadpool(get_token, session.caller_with(request.cookies))
    except TriageError as error:
        return refuse(str(error))
    response = RedirectResponse("/", 303)
    secure = request.url.scheme == "https" or session.behind_tls()
    response.set_cookie(session.COOKIE, token, httponly=True, samesite="lax", secure=secure)
    return response


async def _fields(request: Request, *names: str) -> list[str]:
    async with request.form(max_files=0) as form:
        return [str(form.get(name, "")) for name in names]


async def with_password(request: Request) -> Response:
    if request.method != "POST":
        return sign_in_page()
    name, password = await _fields(request, "name", "password")
    attempt = functools.partial(sign_in.sign_in, name=name, password=password)
    return await admit(request, attempt, lambda error: sign_in_page(error, name))


async def to_demo(request: Request) -> Response:
    (role,) = await _fields(request, "role")
    if role not in Role:
        return sign_in_page("Choose one of the roles.")
    return await admit(request, functools.partial(sign_in.sign_in_to_demo, role=Role(role)), sign_in_page)


async def with_invitation(request: Request) -> Response:
    token = request.path_params["token"]
    try:
        invited = await run_in_threadpool(sign_in.invited_name, session.caller_with({}), token=token)
    except TriageError as error:
        return message_page("This link does not work", str(error), 410)
    name, password, again = await _fields(request, "name", "password", "again")

    def form(error: str = "") -> Response:
        title = "Choose your password" if invited else "Create the first account"
        values = {"error": error, "invited": invited, "name": name, "shortest": sign_in.SHORTEST_PASSWORD}
        return outer_page("welcome.html", title, 400 if error else 200, **values)

    if request.method != "POST":
        return form()
    if password != again:
        return form("The two passwords differ. Type them again.")
    accept = functools.partial(sign_in.accept_invitation, token=token, password=password, name=name)
    return await admit(request, accept, form)
