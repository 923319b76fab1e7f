"""Signs that a file stores as other characters: those of fonts of symbols, and raised and lowered figures."""

BOXES = "☐☒"  # Indexed by whether it is ticked.
EMPTY, TICKED = BOXES[0], BOXES[1]
AS_RAISED = str.maketrans("0123456789+-−–", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻")
AS_LOWERED = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")

# Adobe's encoding of the font Symbol. "?" marks the pieces of large brackets, and codes that are not used.
_SYMBOL = dict(
    enumerate(
        " !∀#∃%&∋()∗+,−./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_‾αβχδεφγηιϕκλμνοπθρστυϖωξψζ{|}∼"
        + "?" * 33
        + "€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…??↵ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓◊⟨®©™∑???????????⟩∫",
        start=0x20,
    )
)
_FONTS = {
    "symbol": _SYMBOL,
    "wingdings": dict(zip(b" opqr\xa8x\xfd\xfe\xfb\xfc\xdf\xe0\xe7\xe8JL(*", " ☐☐☐☐☐☒☒☒✗✓←→←→☺☹☎✉", strict=True)),
    "wingdings 2": dict(zip(b" \xa3*QRSTOP", " ☐☐☒☒☒☒✗✓", strict=True)),
    "wingdings 3": {0x20: " "},
    "webdings": dict(zip(b" car", " ☐✓✗", strict=True)),
}


def is_symbol_font(font: str) -> bool:
    return font.lower() in _FONTS


def in_font(text: str, font: str) -> str:
    """What a font of symbols draws for these codes, which Office may store from U+F000 on. Ornaments become bullets."""
    if (drawn := _FONTS.get(font.lower())) is None:
        return text
    codes = (ord(one) - 0xF000 if "\uf020" <= one <= "\uf0ff" else ord(one) for one in text)
    return "".join(drawn.get(code, "•") if 0x20 <= code <= 0xFF else chr(code) for code in codes)
