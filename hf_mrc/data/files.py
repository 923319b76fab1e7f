"""Reads a file's text or JSON, plain or gzipped."""

import gzip
import json
import zlib
from pathlib import Path
from typing import Any

from hf_mrc.errors import InputError


def read_text(path: Path) -> str:
    """UTF-8, or UTF-16 or UTF-32 as Windows tools write them. Line ends stay, so offsets hold."""
    try:
        data = path.read_bytes()
        if data[:2] == b"\x1f\x8b":
            data = gzip.decompress(data)
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text (see byte {error.start}). Save it as UTF-8.") from None
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from None


def read_json_values(path: Path) -> list[Any]:
    """The one value of a JSON file, or each value of a JSON Lines file."""
    text = read_text(path)
    decoder, values, position = json.JSONDecoder(), [], 0
    skip_space = json.decoder.WHITESPACE.match  # type: ignore[attr-defined]
    try:
        while (position := skip_space(text, position).end()) < len(text):
            value, position = decoder.raw_decode(text, position)
            values.append(value)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not JSON or JSON Lines: {error}.") from None
    if not values:
        raise InputError(f"{path} is empty.")
    return values
