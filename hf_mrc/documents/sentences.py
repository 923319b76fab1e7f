"""Where sentences start and end. A line of a list, a table or a form is one too."""

import regex

_SENTENCE_GAP = regex.compile(
    r"""
    (?<=[.!?]["'”’)\]]{0,2}) (?<!\b(?:\p{Lu}|Mrs?|Ms|Dr|Prof|St|No|vs|e\.g|i\.e|approx)\.|(?:^|\n)\ {0,8}\d{1,2}\.)
        [^\S\t]++ (?![\p{Ll}\t])
    | (?<=[。！？]) \s*+
    | (?:\r\n?+|\n) (?:[^\S\r\n]*+ [\r\n] \s*+ | \s*+ (?!\p{Ll}))  # Lower case goes on from a wrapped line.
    """,
    regex.VERBOSE,
)
_LAST_SPACE = regex.compile(r"\s+", regex.REVERSE)
LONGEST_SENTENCE = 600  # Characters. Text without full stops is cut at a space.


def sentence_spans(text: str, start: int = 0, end: int | None = None) -> list[tuple[int, int]]:
    """Those of `text[start:end]`, in order and without the white space between them."""
    end, spans = len(text) if end is None else end, []
    for stop, after in [*(gap.span() for gap in _SENTENCE_GAP.finditer(text, start, end)), (end, end)]:
        while start < stop:
            cut = stop
            if stop - start > LONGEST_SENTENCE:
                space = _LAST_SPACE.search(text, start + 1, start + LONGEST_SENTENCE)
                cut = space.start() if space else start + LONGEST_SENTENCE
            if (part := text[start:cut]).strip():
                spans.append((cut - len(part.lstrip()), start + len(part.rstrip())))
            start = cut
        start = after
    return spans
