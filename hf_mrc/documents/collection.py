"""`Documents`: files and folders as one context."""

import os
import warnings
from pathlib import Path

import numpy as np
from tqdm import tqdm

from hf_mrc.documents.document import Document
from hf_mrc.documents.found import Passage, Searchable
from hf_mrc.documents.passages import cut_passages
from hf_mrc.documents.reading import Paths, find_files, read_document
from hf_mrc.documents.saved_index import Index, load_index, save_index, stamp
from hf_mrc.documents.search import SHORTLIST, Search
from hf_mrc.documents.terms import find_terms
from hf_mrc.errors import InputError
from hf_mrc.files.encodings import checked_encoding
from hf_mrc.terminal import shown

MOST_CHARACTERS = 200_000_000
_MOST_NAMED = 5
_LONGEST_TITLE = 200  # Characters.


class Documents(Searchable):
    """Text, Markdown, PDF, DOCX, HTML and email files, to be given to the pipeline as a `context`.

    Args:
        paths: A file or a folder, or several.
        index: A file in which to keep what was read, so that next time only changed files are read again.
        encoding: That of the text, Markdown and HTML files. By default it is guessed for each.

    Attributes:
        texts: The text of each file that was read, by its name. An answer's `start` and `end` index it.
        skipped: Why each of the other files could not be read, by its name.
    """

    def __init__(
        self, paths: Paths, *, index: str | os.PathLike[str] | None = None, encoding: str | None = None
    ) -> None:
        files, kept = find_files(paths), None if index is None else Path(os.path.expanduser(index))
        saved = None if kept is None else load_index(kept)
        if kept is not None and kept.exists():  # It may lie among the documents.
            files = [file for file in files if file.name != kept.name or not file.samefile(kept)]
        self.skipped: dict[str, str] = {}
        self._documents: dict[str, Document] = {}
        stamped = self._read(files, checked_encoding(encoding), saved.documents if saved else {})
        self._report(len(files))
        self.texts = {name: document.text for name, document in self._documents.items()}
        self._names = list(self.texts)
        if saved is None or list(saved.documents) != list(stamped):
            saved = self._indexed(stamped)
            if kept is not None:
                save_index(kept, saved)
        self._spans, self._search = saved.spans, Search(saved.terms, saved.spans[:, 0])

    def __repr__(self) -> str:
        return f"<Documents: {len(self.texts):,} read, {len(self.skipped):,} skipped>"

    def search(self, question: str, count: int) -> list[Passage]:
        """Of passages that are alike to the letter, as in copies of a file, only the best counts."""
        shortlist = max(count, SHORTLIST)
        while True:
            passages: dict[str, Passage] = {}
            for at, match in self._search.best(question, shortlist):
                passage = self._passage(*self._spans[at].tolist(), match=match)
                passages.setdefault(passage.text, passage)
                if len(passages) == count:
                    break
            if len(passages) == count or shortlist >= len(self._spans):
                return list(passages.values())
            shortlist *= 4  # Copies have filled it.

    def whole_files(self) -> list[Passage]:
        return [self._passage(at, 0, len(text), match=0.0) for at, text in enumerate(self.texts.values())]

    def _passage(self, file: int, start: int, end: int, *, match: float) -> Passage:
        """After its file's title, which often says what the passage is about."""
        document = self._documents[self._names[file]]
        title = [
            (first, last) for first, last, _ in document.headings[:1] if last <= min(start, first + _LONGEST_TITLE)
        ]
        return Passage(document.text, [*title, (start, end)], self._names[file], document.pages, match)

    def _read(self, files: list[Path], encoding: str | None, known: dict[str, Document]) -> dict[str, Document]:
        """Returns the documents by their stamps."""
        stamped, characters = {}, 0
        for file in tqdm(files, unit=" files", disable=None, delay=1, leave=False):
            try:
                key = stamp(file, encoding)
                stamped[key] = self._documents[str(file)] = known.get(key) or read_document(file, encoding)
            except InputError as error:
                self.skipped[str(file)] = str(error)
                continue
            if (characters := characters + len(stamped[key].text)) > MOST_CHARACTERS:
                raise InputError(f"The files hold more than the limit of {MOST_CHARACTERS:,} characters. Name fewer.")
        return stamped

    def _indexed(self, stamped: dict[str, Document]) -> Index:
        """A passage is found by its own words, its headings, and the names of its file and of the folders above."""
        paths = [os.path.splitext(os.path.abspath(name))[0] for name in self._names]
        shared = len(os.path.dirname(os.path.commonprefix(paths)))
        documents = list(stamped.values())
        cuts = [(at, *cut) for at, document in enumerate(documents) for cut in cut_passages(document)]
        texts = (f"{paths[at][shared:]}\n{above}\n{documents[at].text[start:end]}" for at, start, end, above in cuts)
        return Index(stamped, np.array([cut[:3] for cut in cuts]), find_terms(texts))

    def _report(self, total: int) -> None:
        causes = list(self.skipped.values())
        if not self._documents:
            named = " ".join(causes[:_MOST_NAMED]) + " ..." * (len(causes) > _MOST_NAMED)
            if total > 1:
                named = f"None of the {total:,} files could be read. {named}"
            raise InputError(shown(named) or "There are no files to read, other than hidden ones.")
        notes = [f"skipped: {cause}" for cause in causes]
        notes += [f"{name} was read without {one.unread}." for name, one in self._documents.items() if one.unread]
        if causes:
            notes.append(f"{len(causes):,} of {total:,} files could not be read.")
        for text in notes:
            warnings.warn(shown(text), stacklevel=3)
