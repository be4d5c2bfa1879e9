"""HTML from the templates beside this file. Every value is escaped."""

from functools import cache
from importlib import resources

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from groundling.render import marks, steps, summary


def fill(template: str, **values: object) -> str:
    return _environment().get_template(template).render(values)


@cache
def stylesheet(name: str = "explanation.css") -> Markup:
    path = resources.files("groundling.render") / "templates" / name
    return Markup(path.read_text(encoding="utf-8"))


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("groundling.render"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_printable,
    )
    environment.globals.update(marks=marks, steps=steps, summary=summary, stylesheet=stylesheet)
    environment.filters["score"] = "{:.2f}".format
    environment.filters["percent"] = "{:.1%}".format
    environment.filters["thousands"] = "{:,}".format
    return environment


def _printable(value: object) -> object:
    is_text = isinstance(value, str) and not isinstance(value, Markup)
    return summary.printable(str(value)) if is_text else value
