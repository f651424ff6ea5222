"""The HTML files in `editor/`, as templates. Values are escaped."""

from pathlib import Path

import jinja2

STATIC = Path(__file__).with_name("editor")
_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(STATIC), autoescape=True, undefined=jinja2.StrictUndefined
)


def render(template: str, /, **values: object) -> str:
    return _TEMPLATES.get_template(template).render(values)
