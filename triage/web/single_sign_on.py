"""OpenID Connect: the authorisation-code flow with PKCE, ending in the same cookie as a password."""

import functools
import hmac
import logging

from authlib.integrations.starlette_client import OAuth, StarletteOAuth2App
from starlette.middleware import Middleware
from starlette.middleware.sessions import SessionMiddleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from triage.services.sign_in import sign_in_with_claims
from triage.web import session
from triage.web.sign_in import admit, sign_in_page

_log = logging.getLogger(__name__)


@functools.cache
def _client() -> StarletteOAuth2App:
    provider = session.server_operator().workspace.settings.oidc
    assert provider, "these routes exist only where a provider is set"
    return OAuth().register(
        "provider",
        client_id=provider.client_id,
        client_secret=provider.client_secret,
        server_metadata_url=f"{str(provider.issuer).rstrip('/')}/.well-known/openid-configuration",
        client_kwargs={"scope": provider.scope, "code_challenge_method": "S256"},
    )


async def _start(request: Request) -> Response:
    try:
        return await _client().authorize_redirect(
            request, session.link(str(request.base_url), "sign-in/back")
        )
    except Exception:
        _log.exception("The identity provider could not be reached")
        return sign_in_page("Your hospital's sign-in service is not answering. Try again later.")


async def _finish(request: Request) -> Response:
    try:
        claims = (await _client().authorize_access_token(request))["userinfo"]
    except Exception:
        # Three libraries raise their own errors here, and each means the same: nobody is signed in.
        _log.exception("The identity provider's answer was rejected")
        claims = None
    return await admit(request, functools.partial(sign_in_with_claims, claims=claims), sign_in_page)


def routes() -> list[Route]:
    # A short-lived signed cookie carries the flow's state, nonce and verifier to any web process.
    secret = hmac.digest(session.server_operator().workspace.chain.key, b"single sign-on", "sha256").hex()
    state = Middleware(
        SessionMiddleware,
        secret,
        "triage_flow",
        max_age=600,
        path="/sign-in",
        https_only=session.behind_tls(),
    )
    return [
        Route("/sign-in/provider", _start, middleware=[state]),
        Route("/sign-in/back", _finish, middleware=[state]),
    ]
