"""The text of a scan or a photo."""

import io
import warnings
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING

import numpy as np

from hf_mrc.documents.document import Document, NotADocument, assembled
from hf_mrc.documents.formats import scans
from hf_mrc.documents.formats.layout.order import page_lines
from hf_mrc.documents.formats.layout.paragraphs import Page, page_blocks
from hf_mrc.documents.formats.scans.print_test import LEAST_WIDTH, WIDTH, shows_print
from hf_mrc.errors import InputError
from hf_mrc.files.streams import parsing

if TYPE_CHECKING:
    from PIL.Image import Image

MOST_PIXELS = 120_000_000  # Of a page.
_ICON, _LEAST_SIDE = 128, 16  # Pixels.
_FORMATS = ("JPEG", "PNG", "TIFF", "WEBP", "GIF", "BMP", "AVIF", "JPEG2000", "PPM")


def read_picture(stream: IO[bytes], name: str | Path) -> Document:
    if not scans.can_read_scans():
        raise NotADocument(f"{name} is a picture. To read the text in pictures: {scans.GET_OCR}.")
    legible: list[bool] = []
    with parsing(Path(name), "a picture"), _opened(stream, name) as picture:
        # The other frames of a GIF or a phone's JPEG are no pages.
        count = getattr(picture, "n_frames", 1) if picture.format == "TIFF" else 1
        if count > scans.MOST_SCANNED_PAGES:
            raise InputError(f"{name} has {count:,} pages, and the limit is {scans.MOST_SCANNED_PAGES:,}. Split it.")
        document = assembled(page_blocks(_pages(picture, count, name, legible)), name)
    if not all(legible):
        if not document.text:
            raise InputError(f"{name} has text that OCR cannot make out.")
        document.unread = scans.ILLEGIBLE
    elif sum(map(str.isalnum, document.text)) < 3:  # A shape may pass for a letter.
        raise NotADocument(f"{name} is a picture without text.")
    if count == 1:
        document.pages = []
    return document


def is_picture_of_print(data: bytes) -> bool:
    """False also for one that is broken, or a drawing."""
    with suppress(Exception), _opened(io.BytesIO(data), "") as picture:  # Pillow has no one class for damage.
        if picture.width >= LEAST_WIDTH and picture.width * picture.height <= MOST_PIXELS:
            picture.draft("L", (WIDTH, 1))
            pixels = WIDTH**2 * min(picture.height / picture.width, 4)
            return shows_print(np.asarray(_as_shown(picture, int(pixels) + 1).convert("L")))
    return False


def _opened(stream: IO[bytes], name: str | Path) -> "Image":
    from PIL import Image, UnidentifiedImageError

    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            return Image.open(stream, formats=_FORMATS)
    except Image.DecompressionBombError:
        raise _too_large(name) from None
    except UnidentifiedImageError:
        raise InputError(f"{name} is a broken picture, or of a kind such as HEIC. Save it as JPEG or PNG.") from None


def _too_large(name: str | Path) -> InputError:
    return InputError(f"{name} has more than the limit of {MOST_PIXELS:,} pixels. Save a smaller copy.")


def _pages(picture: "Image", count: int, name: str | Path, legible: list[bool]) -> Iterator[Page]:
    for index in range(count):
        picture.seek(index)
        if picture.width * picture.height > MOST_PIXELS:
            raise _too_large(name)
        if max(picture.size) > _ICON and min(picture.size) >= _LEAST_SIDE:
            from hf_mrc.documents.formats.scans.ocr import PIXELS, picture_words

            shown = _as_shown(picture, PIXELS)
            words, is_legible = picture_words(shown)
            legible.append(is_legible)
            yield Page(index + 1, shown.height, page_lines(words))


def _as_shown(picture: "Image", most_pixels: int) -> "Image":
    """Upright, in RGB and on white."""
    from PIL import Image, ImageOps

    across, down = (float(one) for one in picture.info.get("dpi", (1, 1)))
    stretch = across / down if picture.format == "TIFF" and 0 < down < across < 3 * down else 1  # As in a fax.
    if picture.width * picture.height > 4 * most_pixels:
        picture.draft(None, (picture.width // 2, picture.height // 2))
    shown = ImageOps.exif_transpose(picture)
    if shown.mode.startswith("I"):  # Of 16 bits, which `convert` would clip.
        shown = shown.convert("I").point(lambda value: value / 256)
    scale = min(1, (most_pixels / shown.width / shown.height / stretch) ** 0.5)
    size = max(1, round(shown.width * scale)), max(1, round(shown.height * scale * stretch))
    if not shown.has_transparency_data:
        return shown.convert("L" if shown.mode in ("1", "L") else "RGB").resize(size).convert("RGB")
    shown = shown.convert("RGBA").resize(size)
    return Image.alpha_composite(Image.new("RGBA", size, "white"), shown).convert("RGB")
