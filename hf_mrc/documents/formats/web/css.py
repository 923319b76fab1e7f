"""The little of CSS that decides what is seen, on a desktop's screen."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any
from xml.etree.ElementTree import Element

Style = dict[str, str]

_PROPERTIES = (
    *("display", "visibility", "opacity", "font", "font-size", "font-family", "height", "max-height", "overflow"),
    *("text-decoration", "text-decoration-line", "vertical-align", "white-space"),
    *("color", "background", "background-color", "background-image"),
)
_MATTERS = re.compile(
    r"display|visib|opacity|line-through|super|height\s*:\s*0|size\s*:\s*0|symbol|dings|:\s*pre|color|background", re.I
)
_SLOW = re.compile(r"~|:has\(|-last-|-of-type")  # These look through all of an element's siblings.
# With these, something other than an element's ancestors may be behind it, or its letters may show in another way.
_LAYERED = re.compile(
    r"position\s*:\s*(?:absolute|fixed)|margin[\w-]{0,20}\s*:[^;}]{0,60}-\d|grid-area|@import|text-(?:shadow|stroke)"
    r"|background-clip|inset\s+\d|blend-mode|invert\(",
    re.I,
)
_NO_FILL = ("", "none", "transparent", "initial", "inherit", "unset")
_WIDTH = 1280  # Pixels.
_BOUND = re.compile(r"\((min|max)-(?:device-)?width:(\d+(?:\.\d+)?)(px|r?em)\)")


def _declared(content: Any) -> Iterator[tuple[bool, str, str]]:
    import tinycss2

    for one in tinycss2.parse_blocks_contents(content, skip_comments=True, skip_whitespace=True):
        if one.type == "declaration" and one.lower_name in _PROPERTIES:
            yield one.important, one.lower_name.removesuffix("-line"), tinycss2.serialize(one.value).strip().lower()


@lru_cache(1024)
def _inline(style: str) -> tuple[tuple[bool, str, str], ...]:
    return tuple(_declared(style)) if _MATTERS.search(style) or "font" in style.lower() else ()


def has_plain_colours(root: Element, sheets: list[str]) -> bool:
    """Whether `ink` and `fill` tell all. A sheet that is "" did not come with the page."""
    texts = [*sheets, *(element.get("style", "") for element in root.iter())]
    return all(sheets) and not any(map(_SLOW.search, sheets)) and not any(map(_LAYERED.search, texts))


def ink(element: Element, style: Style, outer: str | None) -> str | None:
    """The colour of its letters. A link has one of its own."""
    value = style.get("color") or (element.get("color") if element.tag == "font" else None)
    return outer if value == "inherit" or (not value and element.tag != "a") else _colour(value or "")


def fill(element: Element, style: Style, outer: str | None) -> str | None:
    """The colour behind it."""
    if "background" in element.attrib or style.get("background-image", "") not in _NO_FILL:
        return None
    values = {style.get("background", ""), style.get("background-color") or element.get("bgcolor", "")}
    colours = {_colour(value) for value in values if value not in _NO_FILL}
    return outer if not colours else colours.pop() if len(colours) == 1 else None


@lru_cache(1024)
def _colour(value: str) -> str | None:
    from tinycss2.color3 import RGBA, parse_color

    found = parse_color(value) if len(value) < 60 else None
    if not isinstance(found, RGBA) or found.alpha < 1:
        return None
    return bytes(round(255 * min(max(one, 0), 1)) for one in found[:3]).hex()


def applies(media: str) -> bool:
    def holds(test: str) -> bool:
        if found := _BOUND.fullmatch(test):
            width = float(found[2]) * (1 if found[3] == "px" else 16)
            return width <= _WIDTH if found[1] == "min" else width >= _WIDTH
        return test in ("", "all", "screen", "onlyscreen", "notprint")

    return any(
        all(holds("".join(test.split())) for test in re.split(r"\band\b", one)) for one in media.lower().split(",")
    )


def _rules(rules: Iterable[Any], depth: int = 0) -> Iterator[Any]:
    import tinycss2

    for rule in rules:
        if rule.type == "qualified-rule":
            yield rule
        elif rule.type == "at-rule" and rule.content and depth < 5:
            kind = rule.lower_at_keyword
            if kind == "layer" or (kind == "media" and applies(tinycss2.serialize(rule.prelude))):
                yield from _rules(tinycss2.parse_rule_list(rule.content), depth + 1)


@lru_cache(4)  # A book's chapters share their sheets, and so do the emails of one sender.
def _matcher(sheets: tuple[str, ...]) -> Any:
    import cssselect2
    import tinycss2

    matcher = cssselect2.Matcher()
    for rule in (rule for sheet in sheets for rule in _rules(tinycss2.parse_stylesheet(sheet))):
        if (declared := tuple(_declared(rule.content))) and not _SLOW.search(tinycss2.serialize(rule.prelude)):
            with suppress(cssselect2.SelectorError):  # A browser, too, passes over what it does not know.
                for selector in cssselect2.compile_selector_list(rule.prelude):
                    if selector.pseudo_element is None:
                        matcher.add_selector(selector, declared)
    return matcher


def styles(root: Element, sheets: Iterable[str]) -> dict[Element, Style]:
    """The properties that are set on each element itself."""
    matched: dict[Element, list[tuple[bool, str, str]]] = {}
    if any(map(_MATTERS.search, sheets := tuple(sheets))):
        from cssselect2 import ElementWrapper

        with suppress(RecursionError):  # From brackets without end.
            matcher = _matcher(sheets)
            for element in ElementWrapper.from_html_root(root).iter_subtree():
                matched[element.etree_element] = [one for *_, declared in matcher.match(element) for one in declared]
    found = {}
    for element in root.iter():
        if declared := [*matched.get(element, ()), *_inline(element.get("style", ""))]:
            found[element] = {name: value for _, name, value in sorted(declared, key=lambda one: one[0])}
    return found
