"""Filling a page's template. Every value is escaped, and a name that is not given is an error."""

from functools import cache
from typing import TYPE_CHECKING

from pumice import __version__
from pumice.model.phrases import counted
from pumice.report import words
from pumice.report.marks import difference, visible

if TYPE_CHECKING:
    from jinja2 import Environment


def rendered(template: str, **context: object) -> str:
    return _templates().get_template(template).render(context)


@cache
def _templates() -> Environment:
    from jinja2 import Environment, PackageLoader, StrictUndefined

    templates = Environment(
        loader=PackageLoader("pumice.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals.update(words=words, difference=difference, version=__version__)
    templates.filters.update(counted=counted, visible=visible, grouped="{:,}".format, percent=_percent)
    return templates


def _percent(share: float) -> str:
    """Never rounded to nothing or to everything."""
    if 0 < share < 0.001 or 0.999 < share < 1:
        return "<0.1%" if share < 0.5 else ">99.9%"
    return f"{share:.1%}".replace(".0%", "%")
