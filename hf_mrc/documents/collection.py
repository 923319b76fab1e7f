"""`Documents`: files and folders as one context."""

import os
import warnings
from bisect import bisect_left, bisect_right
from dataclasses import replace
from operator import itemgetter
from pathlib import Path

import numpy as np
from tqdm import tqdm

from hf_mrc.documents.document import Document, NotADocument
from hf_mrc.documents.excerpts import Passage, Searchable
from hf_mrc.documents.formats.scans import GET_OCR
from hf_mrc.documents.passages import cut_passages
from hf_mrc.documents.saved_index import Index, load_index, save_index, stamp
from hf_mrc.documents.search import SHORTLIST, Search
from hf_mrc.documents.sources import Paths, find_files, read_document
from hf_mrc.documents.terms import find_terms
from hf_mrc.errors import InputError, Note, OnNote
from hf_mrc.files.encodings import checked_encoding
from hf_mrc.terminal import shown

MOST_CHARACTERS = 200_000_000
_MOST_NAMED = 5
_LONGEST_TITLE = 200  # Characters.


class Documents(Searchable):
    """Files such as PDFs, Office documents, emails and texts, to be given to the pipeline as a `context`.

    Args:
        paths: A file or a folder, or several.
        index: A file in which to keep what was read, so that next time only changed files are read again.
        encoding: That of the text, Markdown and HTML files. By default it is guessed for each.
        on_note: Is given each note, such as why a file was skipped. By default they are warnings.

    Attributes:
        texts: The text of each file that was read, by its name. An answer's `start` and `end` index it.
        skipped: Why each of the other files could not be read, by its name.
    """

    def __init__(
        self,
        paths: Paths,
        *,
        index: str | os.PathLike[str] | None = None,
        encoding: str | None = None,
        on_note: OnNote | None = None,
    ) -> None:
        files, kept = find_files(paths), None if index is None else Path(os.path.expanduser(index))
        saved = None if kept is None else load_index(kept)
        if kept is not None and kept.exists():  # It may lie among the documents.
            files = [file for file in files if file.name != kept.name or not file.samefile(kept)]
        self.skipped: dict[str, str] = {}
        self._documents: dict[str, Document] = {}
        self._textless: dict[str, str] = {}  # Of the skipped files, the stamps of those that are no documents.
        self._broken: list[Note] = []  # Why each of the others was skipped.
        notes: list[str] = []
        stamped = self._read(files, checked_encoding(encoding), saved, notes.append)
        if not stamped:
            raise self._nothing_read()
        for text in notes + self._omissions():
            if on_note:
                on_note(text)
            else:
                warnings.warn(shown(text), stacklevel=2)
        self.texts = {name: document.text for name, document in self._documents.items()}
        self._names = list(self.texts)
        if saved and list(saved.documents) == list(stamped):
            current = replace(saved, textless=self._textless)  # A new picture leaves the search as it is.
        else:
            current = self._indexed(stamped)
        if kept is not None and (not saved or current.search is not saved.search or current.textless != saved.textless):
            save_index(kept, current)
        self._spans, self._search = current.spans, current.search

    def __repr__(self) -> str:
        return f"<Documents: {len(self.texts):,} read, {len(self.skipped):,} skipped>"

    def search(self, question: str, count: int) -> list[Passage]:
        """Of passages that are alike to the letter, as in copies of a file, only the best counts."""
        shortlist = max(count, SHORTLIST)
        while True:
            passages: dict[str, Passage] = {}
            for at, match in self._search.best(question, shortlist):
                passage = self._passage(int(self._search.owners[at]), *self._spans[at].tolist(), match=match)
                passages.setdefault(passage.text, passage)
                if len(passages) == count:
                    break
            if len(passages) == count or shortlist >= len(self._spans):
                return list(passages.values())
            shortlist *= 4  # Copies have filled it.

    def whole_files(self) -> list[Passage]:
        return [self._passage(at, 0, len(text), match=0.0) for at, text in enumerate(self.texts.values())]

    def _passage(self, file: int, start: int, end: int, *, match: float) -> Passage:
        """After its file's title and its section's heading, which often say what the passage is about."""
        name = self._names[file]
        document = self._documents[name]
        headings, key = document.headings, itemgetter(0)
        # Each message of a mailbox, and each sheet or slide, has its own title.
        place = bisect_right(document.places, start, key=key)
        title = bisect_left(headings, document.places[place - 1][0] if place else 0, key=key)
        passed = bisect_right(headings, start, key=key)
        above = [headings[at] for at in sorted({title, passed - 1})] if passed > title else []
        parts = [(first, last) for first, last, _ in above if last <= min(start, first + _LONGEST_TITLE)]
        return Passage(
            document.text,
            [*parts, (start, end)],
            name,
            document.pages,
            match,
            document.places,
            headings=document.headings,
        )

    def _read(
        self, files: list[Path], encoding: str | None, saved: Index | None, on_note: OnNote
    ) -> dict[str, Document]:
        """Returns the documents by their stamps."""
        stamped, characters = {}, 0
        known, textless = (saved.documents, saved.textless) if saved else ({}, {})
        for file in tqdm(files, unit=" files", disable=None, delay=1, leave=False):
            try:
                if (key := stamp(file, encoding)) in textless:
                    raise NotADocument(textless[key])
                stamped[key] = self._documents[str(file)] = known.get(key) or read_document(file, encoding, on_note)
            except NotADocument as error:
                self.skipped[str(file)] = self._textless[key] = error.note
                continue
            except InputError as error:
                self.skipped[str(file)] = error.note
                self._broken.append(error.note)
                continue
            if (characters := characters + len(stamped[key].text)) > MOST_CHARACTERS:
                raise InputError(
                    f"The files hold more than the limit of {MOST_CHARACTERS:,} characters. Give fewer files."
                )
        return stamped

    def _indexed(self, stamped: dict[str, Document]) -> Index:
        """A passage is found by its own words, its headings, and the names of its file and of the folders above."""
        paths = [os.path.splitext(os.path.abspath(name))[0] for name in self._names]
        shared = len(os.path.dirname(os.path.commonprefix(paths)))
        documents = list(stamped.values())
        cuts = [(at, *cut) for at, document in enumerate(documents) for cut in cut_passages(document)]
        texts = (f"{paths[at][shared:]}\n{above}\n{documents[at].text[start:end]}" for at, start, end, above in cuts)
        places = np.array([cut[:3] for cut in cuts])
        return Index(stamped, self._textless, places[:, 1:], Search.of(find_terms(texts), places[:, 0]))

    def _nothing_read(self) -> InputError:
        if not (notes := [Note.of(text) for text in self.skipped.values()]):
            return InputError("There are no files to read, other than hidden ones.")
        named = notes[:_MOST_NAMED]
        cause = " ".join(note.cause for note in named) + (" ..." if notes != named else "")
        if len(notes) > 1:
            cause = f"None of the {len(notes):,} files could be read. {cause}"
        return InputError(next((note for note in named if note.advice), named[0]).with_cause(shown(cause)))

    def _omissions(self) -> list[str]:
        notes: list[str] = [one.with_cause(f"skipped: {one.cause}") for one in self._broken]
        notes += [f"{name} was read without {one.unread}." for name, one in self._documents.items() if one.unread]
        if count := len(self._broken):
            notes.append(f"{count:,} of {count + len(self._documents):,} files could not be read.")
        if len(reasons := list(self._textless.values())) > 1:
            advice = f" To read the text in pictures: {GET_OCR}." if any(GET_OCR in one for one in reasons) else ""
            return [*notes, f"skipped: {len(reasons):,} pictures or other files that are no documents.{advice}"]
        return notes + [f"skipped: {reason}" for reason in reasons]
