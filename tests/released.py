"""Checkpoints as hf-mrc 0.1 saved them. `checkpoints/code-0.1.tar.xz` holds the 28 files of code that it wrote."""

import json
import shutil
import tarfile
from pathlib import Path

CHECKPOINTS = Path(__file__).with_name("checkpoints")


def recorded_cases(kind):
    return json.loads((CHECKPOINTS / f"{kind}-format-1/expected.json").read_text("utf-8"))


def as_saved_by_the_first_release(kind, parent):
    folder = shutil.copytree(CHECKPOINTS / f"{kind}-format-1", parent / "model")
    with tarfile.open(CHECKPOINTS / "code-0.1.tar.xz") as archive:
        for member in archive:
            (folder / member.name).write_bytes(archive.extractfile(member).read())
    if kind == "rnet":  # Its settings lack the entries that point at the code.
        for name in ("config.json", "tokenizer_config.json"):
            other = json.loads((CHECKPOINTS / "aoa-format-1" / name).read_text("utf-8").replace("AoA", "RNet"))
            entries = {key: other[key] for key in ("auto_map", "custom_pipelines") if key in other}
            (folder / name).write_text(json.dumps(json.loads((folder / name).read_text("utf-8")) | entries))
    return folder
