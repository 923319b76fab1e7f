"""The model that fills the table, and the zip file in which a user keeps one."""

import shutil
import tempfile
import zipfile
from collections.abc import Set
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from hf_mrc.answering.loading import open_reader
from hf_mrc.answering.options import Options
from hf_mrc.answering.reader import Reader
from hf_mrc.errors import InputError
from hf_mrc.files.archives import Archive
from hf_mrc.files.streams import chunks, open_packed

_PARTS = {"config.json", "model.safetensors"}  # That show a model.
_FIELDS = "fields.txt"


@dataclass
class Model:
    reader: Reader
    name: str  # As `--model` takes it.
    title: str = ""  # The command's own model has none.
    fields: str = ""  # Those that it learned, as they are typed.
    parent: "Model | None" = None  # If it was learned here.
    taught: Set[tuple[str, str]] = frozenset()  # The questions and texts of that lesson.
    is_saved: bool = True

    def start_for(self, asked: Set[tuple[str, str]]) -> "Model":
        """A lesson that has all of the last one's examples takes its place, so that an undone mistake is forgotten."""
        return self.parent if self.parent and self.taught <= asked else self

    def sibling(self, folder: str) -> Reader:
        """The reader of a folder, with the options and the second reader that the command gave this one."""
        usual, reader = vars(Options.of(self.reader.engine.config)), open_reader(folder)
        given = {name: value for name, value in vars(self.reader.options).items() if value != usual[name]}
        reader.options, reader.second_reader = reader.options.updated(**given), self.reader.second_reader
        return reader


def pack(folder: Path, fields: str, output: Path) -> None:
    """Unpacked, it is a checkpoint for `--model`."""
    with zipfile.ZipFile(output, "w") as archive:
        for file in sorted(folder.iterdir()):
            if file.is_file() and file.name != _FIELDS:
                archive.write(file, file.name)
        archive.writestr(_FIELDS, fields)


def files_of_model(dropped: list[Path]) -> list[Path]:
    """Those that hold one: a zip file, or the folder that some browsers unpack it to. Mostly there are none."""
    for file in filter(zipfile.is_zipfile, dropped):
        with suppress(InputError), open_packed(file) as content:  # It is named when it is read as a document.
            if isinstance(content, Archive) and {PurePosixPath(name).name for name in content.sizes} >= _PARTS:
                return [file]
    folders = [PurePosixPath(str(file)).parent for file in dropped]
    for folder in {folder for folder, file in zip(folders, dropped, strict=True) if file.name in _PARTS}:
        inside = [file for own, file in zip(folders, dropped, strict=True) if own == folder]
        if {file.name for file in inside} >= _PARTS:
            return inside
    return []


def unpack(dropped: list[Path], own: Model, below: Path) -> Model:
    folder, title = Path(tempfile.mkdtemp(dir=below)), PurePosixPath(str(dropped[0])).parts[0]
    if len(dropped) > 1:
        for file in dropped:
            shutil.copyfile(file, folder / file.name)
    else:
        with open_packed(dropped[0]) as archive:
            assert isinstance(archive, Archive)
            for name in archive.sizes:
                with (folder / PurePosixPath(name).name).open("wb") as part:
                    part.writelines(chunks(archive.open(name), dropped[0]))
    try:
        reader = own.sibling(str(folder))
    except InputError as error:  # Its message is about a folder that the user never saw.
        raise InputError(f"{title} is damaged, or is no model that answers questions.") from error
    fields = (folder / _FIELDS).read_text("utf-8", "replace") if (folder / _FIELDS).exists() else ""
    return Model(reader, str(folder), title, fields)
