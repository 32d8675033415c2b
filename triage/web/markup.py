"""The HTML that Triage draws itself, from `templates/`."""

from jinja2 import Environment, PackageLoader

from triage.charts import theme

_templates = Environment(loader=PackageLoader("triage.web"), autoescape=True, trim_blocks=True)


def markup(template: str, **values: object) -> str:
    """Every value is escaped."""
    return _templates.get_template(template).render(theme=theme, **values)
