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
)
_MATTERS = re.compile(
    r"display|visib|opacity|line-through|super|height\s*:\s*0|size\s*:\s*0|symbol|dings|:\s*pre", re.I
)
_SLOW = re.compile(r"~|:has\(|-last-|-of-type")  # These look through all of an element's siblings.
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
