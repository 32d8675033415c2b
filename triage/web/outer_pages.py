"""The plain HTML pages outside Streamlit, which a visitor can see without signing in."""

from jinja2 import Environment, PackageLoader
from starlette.responses import HTMLResponse

_templates = Environment(loader=PackageLoader("triage.web"), autoescape=True)


def outer_page(template: str, title: str, status: int = 200, **values: object) -> HTMLResponse:
    return HTMLResponse(_templates.get_template(template).render(title=title, **values), status)


def message_page(title: str, message: str, status: int) -> HTMLResponse:
    return outer_page("outer.html", title, status, message=message)
