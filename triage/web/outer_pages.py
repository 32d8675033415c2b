"""The plain HTML pages outside Streamlit, which a visitor can see without signing in."""

from starlette.responses import HTMLResponse

from triage.web.markup import markup


def outer_page(template: str, title: str, status: int = 200, **values: object) -> HTMLResponse:
    return HTMLResponse(markup(template, title=title, **values), status)


def message_page(title: str, message: str, status: int) -> HTMLResponse:
    return outer_page("outer.html", title, status, message=message)
