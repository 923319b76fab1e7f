"""`Documents`: files and folders as one context."""

import warnings
from pathlib import Path

import numpy as np
from tqdm import tqdm

from hf_mrc.data.encodings import checked_encoding
from hf_mrc.documents.document import Document
from hf_mrc.documents.found import Passage, Searchable
from hf_mrc.documents.passages import cut_passages
from hf_mrc.documents.reading import Paths, find_files, read_document
from hf_mrc.documents.search import Search
from hf_mrc.errors import InputError
from hf_mrc.terminal import shown

MOST_CHARACTERS = 200_000_000
_MOST_NAMED = 5


class Documents(Searchable):
    """Text, Markdown, PDF, DOCX, HTML and email files, to be given to the pipeline as a `context`.

    Args:
        paths: A file or a folder, or several.
        encoding: That of the plain text files. By default it is guessed for each.

    Attributes:
        texts: The text of each file that was read, by its name. An answer's `start` and `end` index it.
        skipped: Why each of the other files could not be read, by its name.
    """

    def __init__(self, paths: Paths, *, encoding: str | None = None) -> None:
        files, encoding = find_files(paths), checked_encoding(encoding)
        self._documents: dict[str, Document] = {}
        self.skipped: dict[str, str] = {}
        characters = 0
        for file in tqdm(files, unit=" files", disable=None, delay=1, leave=False):
            try:
                document = self._documents[str(file)] = read_document(file, encoding)
            except InputError as error:
                self.skipped[str(file)] = str(error)
                continue
            if (characters := characters + len(document.text)) > MOST_CHARACTERS:
                raise InputError(f"The files hold more than the limit of {MOST_CHARACTERS:,} characters. Name fewer.")
        self._report(files)
        self.texts = {name: document.text for name, document in self._documents.items()}
        self._names = list(self.texts)
        cuts = [(at, *cut) for at, one in enumerate(self._documents.values()) for cut in cut_passages(one)]
        self._spans = np.array([cut[:3] for cut in cuts])
        labelled = (
            f"{Path(self._names[at]).stem}\n{above}\n{self.texts[self._names[at]][start:end]}"
            for at, start, end, above in cuts
        )
        self._search = Search(labelled, self._spans[:, 0])

    def __repr__(self) -> str:
        return f"<Documents: {len(self.texts):,} read, {len(self.skipped):,} skipped>"

    def search(self, question: str, count: int) -> list[Passage]:
        return [self._passage(*self._spans[at].tolist(), match) for at, match in self._search.best(question, count)]

    def whole_files(self) -> list[Passage]:
        return [self._passage(at, 0, len(text)) for at, text in enumerate(self.texts.values())]

    def _passage(self, file: int, start: int, end: int, match: float = 0.0) -> Passage:
        document = self._documents[self._names[file]]
        return Passage(self._names[file], document.text, start, end, document.pages, match)

    def _report(self, files: list[Path]) -> None:
        causes = list(self.skipped.values())
        if not self._documents:
            named = " ".join(causes[:_MOST_NAMED]) + " ..." * (len(causes) > _MOST_NAMED)
            if len(files) > 1:
                named = f"None of the {len(files):,} files could be read. {named}"
            raise InputError(shown(named) or "There are no files to read: the folder is empty, or all are hidden.")
        notes = [f"skipped: {cause}" for cause in causes]
        notes += [f"{name} was read without {one.unread}." for name, one in self._documents.items() if one.unread]
        if causes:
            notes.append(f"{len(causes):,} of {len(files):,} files could not be read.")
        for text in notes:
            warnings.warn(shown(text), stacklevel=3)
