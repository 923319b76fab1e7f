"""Markdown as GitHub shows it, without its marks and the targets of its links."""

import re

from markdown_it import MarkdownIt

from hf_mrc.documents.document import Block
from hf_mrc.documents.formats.common.symbols import BOXES
from hf_mrc.documents.formats.web.html import html_blocks

_FRONT_MATTER = re.compile(r"(---|\+\+\+)[ \t]*\n((?:#.*\n)*[\w-]+ ?[:=](?s:.*?)\n)(?:\1|\.\.\.)[ \t]*(?:\n|\Z)")
_SETTING = re.compile(r"""([\w -]+?) ?[:=] +["']?(.*?)["']?""")
_NOTE = re.compile(r"^ {0,3}\[\^([^\]\s]{1,40})\]:", re.MULTILINE)
_CITED = re.compile(r"\[\^([^\]\s]{1,40})\]")
_TIMES, _STAND_IN = re.compile(r"(?<=\d)\*(?=\d)"), "\U0010fffd"  # 2*3*4 would be shown as 234.
# What sites add to Markdown, and marks that were mistyped or stand in HTML. Code is passed over.
_EXTRAS = re.compile(
    r"<code\b.*?(?:</code>|\Z)|(?<=<li>)(?P<item>\s*(?:<p>)?)\[(?P<box>[ xX])\]"
    r"|(?<=<p>)\[!\w+\]|\{[#:][^{}<>\n]{1,100}\}(?=</h\d>|</p>)|\{\{(?:%|&lt;)[^{}\n]{1,300}\}\}|\{%[^{}\n]{1,300}%\}"
    r"|(?:^|(?<=<p>))(?:#{2,6} ?|# )"
    r"|!?\[(?P<link>[^\[\]\n]{0,300})\]\([^()\n]{1,500}\)|(?<![\w*])\*\*(?=\w)|(?<=[^\s*])\*\*(?![\w*])"
    r"|!?\[\[(?:[^\[\]|\n]{1,200}\|)?(?P<page>[^\[\]\n]{1,200})\]\]",
    re.DOTALL | re.MULTILINE,
)
_SHORTCODE = re.compile(r"(?<=\]\()\{\{[<%][^{}\n]{1,300}\}\}|(?<=\]\()\{\{[^{}\n]{1,300}\}\}")  # As a link's target.
_SPACED_TARGET = re.compile(r"""(?<=\]\()([^()<>"'\n]{1,300}\.\w{2,4}(?:#[\w-]*)?)(?=\))""")
_SWALLOWING = ("title", "script", "style", "textarea", "iframe", "template", "select")  # Prose may name these.
_PARSER = MarkdownIt("js-default", {"html": True, "breaks": True})
_PARSER.validateLink = lambda url: True  # type: ignore[method-assign]


def markdown_blocks(source: str) -> list[Block]:
    source, blocks = re.sub(r"\r\n?", "\n", source), list[Block]()
    if front := _FRONT_MATTER.match(source):
        source = source[front.end() :]
        for found in filter(None, map(_SETTING.fullmatch, (line[:1000].rstrip() for line in front[2].split("\n")))):
            if found[1].lower() == "title":
                blocks.insert(0, Block(found[2], level=1))
            elif not found[2].startswith(("/", "./", "http")) and found[2].strip(">|-"):
                blocks.append(Block(f"{found[1].strip()}: {found[2]}", tight=True))

    notes = {label: number for number, label in enumerate(_NOTE.findall(source), start=1)}
    source = _NOTE.sub(lambda found: f"\n[^{found[1]}]", source)
    source = _CITED.sub(lambda found: f"<sup>{notes[found[1]]}</sup>" if found[1] in notes else found[0], source)
    source = _SPACED_TARGET.sub(lambda found: found[0].replace(" ", "%20"), _SHORTCODE.sub("#", source))
    page = _PARSER.render(_TIMES.sub(_STAND_IN, source)).replace(_STAND_IN, "*")
    for tag in (tag for tag in _SWALLOWING if f"</{tag}>" not in page):
        page = page.replace(f"<{tag}>", f"&lt;{tag}>")
    return blocks + html_blocks(_EXTRAS.sub(_shown, page))


def _shown(extra: re.Match[str]) -> str:
    if extra["box"]:
        return extra["item"] + BOXES[extra["box"] != " "]
    return (
        extra[0] if extra[0].startswith("<code") else "" if extra[0][0] == "!" else extra["page"] or extra["link"] or ""
    )
