"""Draws the page and its tabs. The templates escape all text."""

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from hf_mrc.app import examples, marking
from hf_mrc.app.asking import SURE
from hf_mrc.app.review import LISTS, PAGE_ROWS
from hf_mrc.app.tab import Tab
from hf_mrc.data.field import TYPES
from hf_mrc.errors import Note
from hf_mrc.version import __version__

# How to give each setting here, where there are no flags.
_ADVICE = {"column": "Name it under “Column of text”.", "encoding": "To be sure of its text, save it as UTF-8."}


def _worded(text: str) -> str:
    note = Note.of(text)
    return f"{note.cause} {_ADVICE[note.setting]}" if note.setting in _ADVICE else note.cause


def _verbatim(text: str) -> Markup:
    """Keeps every character's place, for a selection's sake. A browser would drop NUL, and CR before LF."""
    return escape(text.replace("\0", "\N{REPLACEMENT CHARACTER}")).replace("\r", Markup("&#13;"))


_TEMPLATES = Environment(
    loader=PackageLoader("hf_mrc.app"), autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=StrictUndefined
)
_TEMPLATES.filters.update(worded=_worded, verbatim=_verbatim, direction=marking.direction, count="{:,}".format)
_TEMPLATES.globals.update(examples=examples, marking=marking, lists=LISTS, page_rows=PAGE_ROWS)
_TEMPLATES.globals.update(sure=SURE, parts=_TEMPLATES.get_template("parts.html.jinja").module)


def draw_page() -> str:
    """The frame, which holds nothing of a user's."""
    return _TEMPLATES.get_template("page.html.jinja").render(types=TYPES, version=__version__)


def draw(tab: Tab) -> dict[str, str]:
    """Each block of the tab's template, by the id of the element that it fills."""
    template = _TEMPLATES.get_template(f"{tab.name}.html.jinja")
    context = template.new_context({"tab": tab})
    drawn = {f"{tab.name}-{name}": "".join(block(context)).strip() for name, block in template.blocks.items()}
    return {name: html.encode(errors="replace").decode() for name, html in drawn.items()}  # Half a surrogate pair.
