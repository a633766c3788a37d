"""Pages from the templates beside this file. The user's text in them stays text."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from basis_mismatch.workflow.rules.gallery import plain


def rendered(name: str, **values: Any) -> str:
    """The page `name`, which is HTML or Markdown by its suffix."""
    is_html = name.endswith(".html")
    environment = Environment(
        loader=PackageLoader("basis_mismatch.workflow"),
        autoescape=is_html,
        finalize=None if is_html else lambda value: plain(str(value)),
        trim_blocks=True,
        undefined=StrictUndefined,
    )
    return environment.get_template(f"{name}.jinja").render(values)
