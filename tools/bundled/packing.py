"""Turns a trained reader into the files that the package bundles."""

import json
from pathlib import Path

from hf_mrc.answering.loading import load_checkpoint


def pack(trained: Path, folder: Path, **settings: object) -> None:
    """The weights as float16, and no code, since the package is its code. `settings` go into the config."""
    model, tokenizer = load_checkpoint(trained, integer_products=True, **settings)
    model.config.training_record.pop("results", None)  # They are an earlier stage's.
    model.half().save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    for path in folder.glob("*.py"):
        path.unlink()
    for path in folder.glob("*config.json"):
        settings = json.loads(path.read_text(encoding="utf-8"))
        unwanted = ("auto_map", "custom_pipelines", "is_local", "local_files_only")
        kept = {name: value for name, value in settings.items() if name not in unwanted}
        path.write_text(json.dumps(kept, indent=2) + "\n", encoding="utf-8")
