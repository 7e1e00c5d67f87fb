"""Fills the templates of a page, with its styles and scripts inside it."""

from collections.abc import Mapping
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from sparring.viewer import palette, wording


def render(template: str, content: Mapping[str, Any]) -> str:
    """One of the viewer's own pages."""
    return environment().get_template(template).render(content)


def environment(*others: str) -> Environment:
    """With the folders `templates` and `static` of the viewer, and of `others` packages."""
    templates, assets = (
        ChoiceLoader([PackageLoader(package, folder) for package in (*others, "sparring.viewer")])
        for folder in ("templates", "static")
    )
    made = Environment(
        loader=templates,
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    made.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    made.globals.update(
        asset=lambda name: Markup(assets.get_source(made, name)[0]),
        palette=palette,
        estimate=wording.estimate,
    )
    made.filters.update(
        number=wording.number,
        count=wording.count,
        percent=wording.percent,
        search_level=wording.search_level,
        player=wording.player,
        duration=wording.duration,
    )
    return made
